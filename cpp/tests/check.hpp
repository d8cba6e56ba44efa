// Just enough of a test framework, so that building the tests needs nothing but the library.
#pragma once

#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

#include "jennrich/jennrich.hpp"
#include "runtime/random.hpp"

namespace jennrich::testing {

struct Test {
  const char* name;
  void (*run)();
};

inline std::vector<Test> all_tests;

inline void check(bool holds, const char* text, int line) {
  if (!holds) throw std::runtime_error("line " + std::to_string(line) + ": " + text);
}

template <class Error, class Call>
bool throws(Call call) {
  try {
    call();
  } catch (const Error&) {
    return true;
  }
  return false;
}

template <class T, std::size_t N>
Array<T, N> random_array(const std::array<Index, N>& shape, std::uint64_t seed) {
  Random random(seed);
  Array<T, N> result(shape);
  for (Index i = 0; i < result.size(); ++i) {
    if constexpr (std::is_same_v<T, Complex>) {
      result.data()[i] = {random.centred(), random.centred()};
    } else {
      result.data()[i] = T(random.centred());
    }
  }
  return result;
}

inline MatrixView<double> some_rows(const Matrix<double>& rows, Index first, Index count) {
  return {&rows(first, 0), {count, rows.shape()[1]}};
}

/// The largest difference of two entries. NaN if there is one.
template <class A, class B>
double distance(const A& a, const B& b) {
  double largest = Index(a.size()) == Index(b.size()) ? 0 : HUGE_VAL;
  for (Index i = 0; i < std::min<Index>(a.size(), b.size()); ++i) {
    const double gap = std::abs(a.data()[i] - b.data()[i]);
    if (std::isnan(gap)) return gap;
    largest = std::max(largest, gap);
  }
  return largest;
}

}  // namespace jennrich::testing

#define TEST(name)                                                                              \
  static void name();                                                                           \
  [[maybe_unused]] static const auto& name##_entry = all_tests.emplace_back(Test{#name, name}); \
  static void name()
#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define CHECK_REFUSES(...) CHECK(throws<std::invalid_argument>([&] { __VA_ARGS__; }))
