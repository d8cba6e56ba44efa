#include "check.hpp"

namespace jennrich::testing {
namespace {

using Sizes = CrossMoments::Sizes;

void check_against_loops(const Sizes& sizes) {
  constexpr Index kRows = 601;
  const auto [d1, d2, d3] = sizes;
  const auto rows = random_array<double, 2>({kRows, d1 + d2 + d3}, 1);
  Tensor<double> triples(sizes);
  Matrix<double> first_third({d1, d3});
  for (Index n = 0; n < kRows; ++n) {
    for (Index i = 0; i < d1; ++i) {
      for (Index l = 0; l < d3; ++l) {
        const double pair = rows(n, i) * rows(n, d1 + d2 + l) / kRows;
        first_third(i, l) += pair;
        for (Index j = 0; j < d2; ++j) triples(i, j, l) += pair * rows(n, d1 + j);
      }
    }
  }
  CrossMoments moments(sizes);
  moments.update(rows.view());
  CHECK(distance(moments.raw3(), triples) < 1e-13);
  CHECK(distance(moments.raw2().first_third, first_third) < 1e-13);
}

TEST(cross_moments_match_loops_at_every_edge_of_a_tile) {
  for (Index widest = 1; widest <= 11; ++widest) {
    check_against_loops({widest, 1, 2});
    check_against_loops({2, widest, 2});
    check_against_loops({1, 4, widest});
  }
  check_against_loops({33, 34, 35});  // more than one slab
}

TEST(cross_moments_with_projections_are_a_block_of_the_full_moments) {
  const auto rows = random_array<double, 2>({300, 12}, 1);
  const auto first = random_array<double, 2>({5, 2}, 2), last = random_array<double, 2>({4, 6}, 3);
  CrossMoments moments({5, 3, 4}, {first.view(), {}, last.view()});
  moments.update(some_rows(rows, 0, 290)).update(some_rows(rows, 290, 3)).update(some_rows(rows, 293, 7));

  Matrix<double> whole({12, 11});
  for (Index at = 0; at < 10; ++at) whole(at / 2, at % 2) = first.data()[at];
  for (Index at = 0; at < 3; ++at) whole(5 + at, 2 + at) = 1;
  for (Index at = 0; at < 24; ++at) whole(8 + at / 6, 5 + at % 6) = last.data()[at];
  Moments full(12, whole.view());
  const Tensor<double> cube = full.update(rows.view()).central3();
  Tensor<double> block({2, 3, 6});
  for (Index at = 0; at < 36; ++at) block.data()[at] = cube(at / 18, 2 + at / 6 % 3, 5 + at % 6);
  CHECK(distance(moments.central3(), block) < 1e-13);
  CHECK(distance(moments.mean(), full.mean()) < 1e-13);
}

TEST(cross_moments_of_single_rows_merge_and_restore_at_a_large_offset) {
  const Sizes sizes{2, 4, 3};
  auto rows = random_array<double, 2>({200, 9}, 1), shifted = rows;
  for (Index i = 0; i < rows.size(); ++i) rows.data()[i] = (shifted.data()[i] += 1e8) - 1e8;
  CrossMoments first(sizes), second(sizes);
  for (Index n = 0; n < 77; ++n) first.update(some_rows(shifted, n, 1));
  CrossMoments total(first.state(), sizes, {});
  total.merge(second.update(some_rows(shifted, 77, 123)));
  CHECK(total.n_samples() == 200);
  CHECK(distance(total.central3(), CrossMoments(sizes).update(rows.view()).central3()) < 1e-13);
}

TEST(cross_moments_have_the_same_bits_on_any_number_of_threads) {
  const auto rows = random_array<float, 2>({20'000, 18}, 1);
  CHECK(distance(CrossMoments({5, 6, 7}).update(rows.view(), {}, {1}).central3(),
                 CrossMoments({5, 6, 7}).update(rows.view(), {}, {4}).central3()) == 0);
}

TEST(a_cross_update_cancelled_within_a_panel_leaves_no_trace) {
  const Sizes sizes{60, 60, 60};
  const auto rows = random_array<double, 2>({100, 180}, 1);
  const MatrixView<double> endless(rows.data(), {Index{1} << 34, 180}, {0, 1});
  CrossMoments moments(sizes);
  CHECK(throws<std::runtime_error>(
      [&] { moments.update(endless, {}, {1, [] { throw std::runtime_error("stop"); }}); }));
  CHECK(distance(moments.update(rows.view()).raw3(), CrossMoments(sizes).update(rows.view()).raw3()) == 0);
}

TEST(cross_moments_refuse_bad_input) {
  const Matrix<double> basis({3, 2});
  CHECK_REFUSES(CrossMoments({2, 0, 2}));
  CHECK_REFUSES(CrossMoments({2, 2, 2}, {basis.view()}));
  CHECK_REFUSES(CrossMoments({2, 2, 2}).central2());
  CHECK_REFUSES(CrossMoments({1, 2, 3}).merge(CrossMoments({3, 2, 1})));
  CHECK_REFUSES(CrossMoments(CrossMoments({1, 2, 3}).state(), {1, 1, 5}, {}));
  CHECK(throws<std::length_error>([] { CrossMoments({100'000, 100'000, 100'000}); }));
}

}  // namespace
}  // namespace jennrich::testing
