#include <atomic>
#include <cstdlib>
#include <thread>

#include "check.hpp"

#ifdef __linux__
// The linker sends the library's allocations through these.
static std::atomic<long> n_allocations{0};
extern "C" {
void *__real_malloc(std::size_t), *__real_calloc(std::size_t, std::size_t), *__real__Znwm(std::size_t);
void* __wrap_malloc(std::size_t bytes) { return ++n_allocations, __real_malloc(bytes); }
void* __wrap_calloc(std::size_t count, std::size_t bytes) {
  return ++n_allocations, __real_calloc(count, bytes);
}
void* __wrap__Znwm(std::size_t bytes) { return ++n_allocations, __real__Znwm(bytes); }
}
#endif

namespace jennrich::testing {
namespace {

TEST(moments_match_loops) {
  const auto rows = random_array<double, 2>({301, 7}, 1);
  Tensor<double> expected({7, 7, 7});
  for (Index n = 0; n < 301; ++n) {
    for (Index at = 0; at < 343; ++at)
      expected.data()[at] += rows(n, at / 49) * rows(n, at / 7 % 7) * rows(n, at % 7) / 301;
  }
  CHECK(distance(Moments(7).update(rows.view()).raw3(), expected) < 1e-13);
}

TEST(single_rows_and_merges_agree_with_one_update_at_a_large_offset) {
  auto rows = random_array<double, 2>({200, 5}, 1), shifted = rows;
  for (Index i = 0; i < rows.size(); ++i) rows.data()[i] = (shifted.data()[i] += 1e8) - 1e8;
  Moments first(5), second(5);
  for (Index n = 0; n < 77; ++n) first.update(some_rows(shifted, n, 1));
  first.merge(second.update(some_rows(shifted, 77, 123)));
  CHECK(first.n_samples() == 200 &&
        distance(first.central3(), Moments(5).update(rows.view()).central3()) < 1e-13);
}

#ifdef __linux__
TEST(an_update_on_one_thread_allocates_nothing) {
  const auto rows = random_array<double, 2>({5000, 20}, 1);
  Moments moments(20);
  const Execution one{1};
  instruction_set();
  const long before = n_allocations;
  for (Index count : {1, 1, 40, 5000}) moments.update(some_rows(rows, 0, count), {}, one);
  const long after = n_allocations;
  CHECK(before > 0 && after == before && moments.n_samples() == 5042);
}

TEST(a_projected_cross_update_on_one_thread_allocates_nothing) {
  const auto rows = random_array<double, 2>({5000, 20}, 1), basis = random_array<double, 2>({9, 3}, 2);
  CrossMoments moments({9, 5, 6}, {basis.view()});
  const Execution one{1};
  instruction_set();
  const long before = n_allocations;
  for (Index count : {1, 1, 40, 5000}) moments.update(some_rows(rows, 0, count), {}, one);
  CHECK(n_allocations == before);
}
#endif

TEST(moments_have_the_same_bits_on_any_number_of_threads) {
  const auto rows = random_array<float, 2>({20'000, 12}, 1);
  CHECK(distance(Moments(12).update(rows.view(), {}, {1}).central3(),
                 Moments(12).update(rows.view(), {}, {4}).central3()) == 0);
}

TEST(a_refused_or_cancelled_update_changes_nothing) {
  auto rows = random_array<double, 2>({20'000, 12}, 1);
  Moments moments(12);
  const Tensor<double> before = moments.update(some_rows(rows, 0, 10)).central3();
  rows(19'999, 3) = NAN;
  CHECK_REFUSES(moments.update(rows.view(), {}, {3}));
  CHECK_REFUSES(moments.update(some_rows(rows, 19'999, 1)));
  const MatrixView<double> endless(rows.data(), {Index{1} << 34, 12}, {0, 1});
  CHECK(throws<std::runtime_error>(
      [&] { moments.update(endless, {}, {2, [] { throw std::runtime_error("stop"); }}); }));
  CHECK(moments.n_samples() == 10 && distance(moments.central3(), before) == 0);
}

TEST(an_update_cancelled_within_a_panel_leaves_no_trace) {
  const auto rows = random_array<double, 2>({100, 150}, 1);
  const MatrixView<double> endless(rows.data(), {Index{1} << 34, 150}, {0, 1});
  Moments moments(150);
  CHECK(throws<std::runtime_error>(
      [&] { moments.update(endless, {}, {1, [] { throw std::runtime_error("stop"); }}); }));
  CHECK(distance(moments.update(rows.view()).raw3(), Moments(150).update(rows.view()).raw3()) == 0);
}

TEST(const_calls_may_run_together) {
  const auto rows = random_array<double, 2>({40, 6}, 1);
  Moments moments(6);
  moments.update(rows.view()).update(some_rows(rows, 0, 3));
  Tensor<double> other;
  std::thread reader([&] { other = moments.central3(); });
  const Tensor<double> own = moments.central3();
  reader.join();
  CHECK(distance(own, other) == 0);
}

TEST(moments_refuse_bad_input) {
  CHECK_REFUSES(Moments(0));
  CHECK_REFUSES(Moments(3).mean());
  CHECK_REFUSES(Moments(3).merge(Moments(4)));
  CHECK(throws<std::length_error>([] { Moments(100'000); }));
}

}  // namespace
}  // namespace jennrich::testing
