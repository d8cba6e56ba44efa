#include "check.hpp"

namespace jennrich::testing {
namespace {

template <class T>
Tensor<T> planted(std::array<Index, 3> shape, Index rank, bool symmetric = false) {
  LowRank<T> terms{Vector<double>({rank}), {}};
  std::fill_n(terms.weights.data(), rank, 1.0);
  for (int mode = 0; mode < 3; ++mode)
    terms.factors[mode] = random_array<T, 2>({shape[mode], rank}, symmetric ? 0 : mode);
  return contract(terms);
}

template <class T>
void check_algebraic(std::array<Index, 3> shape, Index rank) {
  const Tensor<T> tensor = planted<T>(shape, rank);
  DecomposeOptions<T> options;
  options.refine = false;
  const Decomposition<T> found = decompose(tensor.view(), rank, options);
  CHECK(distance(contract<T>(found), tensor) < 1e-8 && found.report.unique);
}

TEST(jennrich_is_exact_over_the_range_of_the_theorem) {
  check_algebraic<double>({2, 12, 12}, 12);
  check_algebraic<double>({12, 2, 12}, 12);
  check_algebraic<double>({12, 12, 2}, 12);
  check_algebraic<Complex>({5, 6, 7}, 5);
}

TEST(missing_entries_are_recovered) {
  const Tensor<double> whole = planted<double>({30, 9, 10}, 3);
  Tensor<double> scattered = whole;
  Tensor<double> banded = whole;
  for (Index i = 0; i < whole.size(); i += 7) scattered.data()[i] = NAN;
  for (Index i = 0; i < 30 * 4; ++i) banded(i / 4, i % 4, i % 4) = NAN;
  for (const auto* holed : {&scattered, &banded})
    CHECK(distance(contract<double>(decompose(holed->view(), 3)), whole) < 1e-8);
}

TEST(the_rank_is_chosen_and_new_samples_are_scored) {
  const Tensor<double> tensor = planted<double>({9, 10, 11}, 4);
  const Decomposition<double> found = decompose(tensor.view());
  CHECK(found.weights.size() == 4);
  CHECK(distance(project<double>(found, tensor.view(), 1).scores, found.factors[1]) < 1e-9);
}

TEST(symmetric_decomposition) {
  const Tensor<double> tensor = planted<double>({8, 8, 8}, 5, true);
  const auto found = decompose_symmetric(tensor.view(), 5);
  CHECK(distance(contract(LowRank<double>{found.weights, {found.vectors, found.vectors, found.vectors}}),
                 tensor) < 1e-10);
}

TEST(decompositions_have_the_same_bits_on_any_number_of_threads) {
  Tensor<double> tensor = planted<double>({50, 60, 70}, 4);
  Random random(5);
  for (Index i = 0; i < tensor.size(); ++i) tensor.data()[i] += 0.05 * random.centred();
  DecomposeOptions<double> one;
  DecomposeOptions<double> three;
  one.execution.n_threads = 1;
  three.execution.n_threads = 3;
  CHECK(distance(decompose(tensor.view(), 4, one).factors[0],
                 decompose(tensor.view(), 4, three).factors[0]) == 0);
}

TEST(a_nonnegative_fit_with_gaps_is_recovered_and_scored_on_several_threads) {
  LowRank<double> terms{Vector<double>({2}), {}};
  std::fill_n(terms.weights.data(), 2, 1.0);
  for (int mode = 0; mode < 3; ++mode) {
    Matrix<double>& factor = terms.factors[mode];
    factor = random_array<double, 2>({50 + mode, 2}, mode);
    for (Index i = 0; i < factor.size(); ++i) factor.data()[i] *= factor.data()[i];
  }
  const Tensor<double> whole = contract(terms);
  Tensor<double> holed = whole;
  for (Index i = 0; i < whole.size(); i += 7) holed.data()[i] = NAN;
  DecomposeOptions<double> options;
  options.nonnegative = true;
  options.execution.n_threads = 3;
  const Decomposition<double> found = decompose(holed.view(), 2, options);
  CHECK(distance(contract<double>(found), whole) < 1e-8 && found.report.unique);
  const auto projection = project<double>(found, holed.view(), 0, /*nonnegative=*/true, options.execution);
  CHECK(distance(projection.scores, found.factors[0]) < 1e-8);
}

TEST(the_report_lists_the_start_that_the_answer_grew_from) {
  CHECK(Report{}.start == Start::kFallback && StartTrial{}.start == Start::kFallback && !Report{}.converged);
  const Report report = decompose(planted<double>({9, 10, 11}, 4).view(), 4).report;
  CHECK(report.start == Start::kJennrich && report.n_moves == 0 && report.starts.size() == 1);
  CHECK(report.starts[0].start == report.start && report.starts[0].objective == report.relative_error);
}

TEST(a_second_moment_of_too_low_a_rank_has_its_own_exception) {
  const Tensor<double> tensor = planted<double>({4, 4, 4}, 2, true);
  Matrix<double> second({4, 4});
  std::fill_n(second.data(), second.size(), 1.0);
  CHECK(throws<RankDeficient>([&] { decompose_symmetric(tensor.view(), second.view(), 2); }));
}

TEST(decompose_refuses_bad_input) {
  Tensor<double> tensor = planted<double>({3, 3, 3}, 1);
  CHECK_REFUSES(decompose(tensor.view(), -1));
  CHECK_REFUSES(decompose(TensorView<double>{}, 1));
  CHECK(throws<std::length_error>([&] { decompose(tensor.view(), Index{1} << 30); }));
  tensor(0, 0, 0) = HUGE_VAL;
  CHECK_REFUSES(decompose(tensor.view(), 1));
}

}  // namespace
}  // namespace jennrich::testing
