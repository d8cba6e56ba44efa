#include "check.hpp"

namespace jennrich::testing {
namespace {

template <class T>
void check_against_loops(double tolerance) {
  const auto tensor = random_array<T, 3>({5, 19, 11}, 1);
  const auto a = random_array<T, 2>({5, 2}, 2), c = random_array<T, 2>({11, 3}, 3);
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
  const Matrix<double> rows = unfold(tensor.view(), 1),
                       design = khatri_rao(terms.factors[0].view(), terms.factors[2].view());
  for (Index i = 0; i < 15; ++i)
    CHECK(std::abs(rows(3, i) - 2 * terms.factors[1](3, 0) * design(i, 0)) < 1e-15);
  CHECK(slice(tensor.view(), 2, 4)(1, 3) == tensor(1, 3, 4));
}

TEST(whitening_an_operator) {
  const auto apply = [](MatrixView<double> block, double* product) {
    for (Index i = 0; i < block.size(); ++i)
      product[i] = block(i / block.shape[1], i % block.shape[1]) / (1 + i / block.shape[1]);
  };
  const Whitening found = whiten(SymmetricOperator{200, apply}, 2);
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
