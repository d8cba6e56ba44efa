#include "check.hpp"

namespace jennrich::testing {
namespace {

template <class T>
void check_against_loops(double tolerance) {
  const auto tensor = random_array<T, 3>({5, 19, 11}, 1);
  const auto a = random_array<T, 2>({5, 2}, 2);
  const auto c = random_array<T, 2>({11, 3}, 3);
  Tensor<T> expected({2, 19, 3});
  for (Index p = 0; p < 2 * 3; ++p) {
    for (Index j = 0; j < 19; ++j) {
      for (Index q = 0; q < 5 * 11; ++q)
        expected(p / 3, j, p % 3) += tensor(q / 11, j, q % 11) * a(q / 11, p / 3) * c(q % 11, p % 3);
    }
  }
  CHECK(distance(contract<T>(tensor.view(), {a.view(), std::nullopt, c.view()}), expected) < tolerance);
}

TEST(contractions_match_loops) {
  check_against_loops<double>(1e-13);
  check_against_loops<Complex>(1e-13);
  check_against_loops<float>(1e-5);
}

TEST(an_unfolding_is_a_factor_times_the_khatri_rao_product) {
  LowRank<double> terms{Vector<double>({1}),
                        {random_array<double, 2>({3, 1}, 1), random_array<double, 2>({4, 1}, 2),
                         random_array<double, 2>({5, 1}, 3)}};
  terms.weights(0) = 2;
  const Tensor<double> tensor = contract(terms);
  const Matrix<double> rows = unfold(tensor.view(), 1);
  const Matrix<double> design = khatri_rao(terms.factors[0].view(), terms.factors[2].view());
  for (Index i = 0; i < 15; ++i)
    CHECK(std::abs(rows(3, i) - 2 * terms.factors[1](3, 0) * design(i, 0)) < 1e-15);
  CHECK(slice(tensor.view(), 2, 4)(1, 3) == tensor(1, 3, 4));
}

// The diagonal matrix of 1, 1/2, 1/3 and so on.
void apply_harmonic(MatrixView<double> block, double* product) {
  for (Index i = 0; i < block.shape[0]; ++i) {
    for (Index j = 0; j < block.shape[1]; ++j) product[i * block.shape[1] + j] = block(i, j) / (1 + i);
  }
}

TEST(eigenpairs_report_their_true_residuals) {
  constexpr Index kSize = 2500;
  EigenOptions options;
  options.max_products = 3;
  const Eigenpairs pairs = leading_eigenpairs(SymmetricOperator{kSize, apply_harmonic}, 2, options);
  CHECK(!pairs.converged);
  for (Index r = 0; r < 2; ++r) {
    double square = 0;
    for (Index i = 0; i < kSize; ++i)
      square += std::pow((1.0 / (1 + i) - pairs.values(r)) * pairs.vectors(i, r), 2);
    CHECK(square > 0 && std::abs(pairs.residuals(r) / std::sqrt(square) - 1) < 1e-6);
  }
}

TEST(contractions_have_the_same_bits_on_any_number_of_threads) {
  LowRank<double> terms{random_array<double, 1>({4}, 0), {}};
  for (int mode = 0; mode < 3; ++mode) terms.factors[mode] = random_array<double, 2>({60, 4}, mode);
  const Tensor<double> tensor = contract(terms, {}, Execution{3});
  CHECK(distance(tensor, contract(terms, {}, Execution{1})) == 0);
  CHECK(distance(tensor, contract(tensor.view(), {}, Execution{3})) == 0);
  const ModeMaps<double> maps{std::nullopt, terms.factors[0].view(), std::nullopt};
  CHECK(distance(contract(tensor.view(), maps, Execution{3}), contract(terms, maps)) < 1e-12);
}

TEST(whitening_an_operator) {
  const Whitening found = whiten(SymmetricOperator{200, apply_harmonic}, 2);
  CHECK(distance(found.spectrum, std::vector<double>{1, 0.5}) < 1e-10);
  CHECK(std::abs(found.map(1, 1) - std::sqrt(2.0)) < 1e-8);
}

TEST(contractions_refuse_wrong_shapes) {
  const auto tensor = random_array<double, 3>({2, 3, 4}, 1);
  const auto map = random_array<double, 2>({5, 1}, 1);
  CHECK_REFUSES(contract<double>(tensor.view(), {map.view()}));
  CHECK_REFUSES(slice(tensor.view(), 0, 2));
  CHECK_REFUSES(unfold(tensor.view(), 3));
  CHECK_REFUSES(whiten(map.view(), 1));
}

}  // namespace
}  // namespace jennrich::testing
