// Each kernel against plain loops, at sizes that reach every edge of its tiles.
#include "kernels/kernels.hpp"
#include "check.hpp"
#include "kernels/family_kernels.hpp"

namespace jennrich::testing {
namespace {

template <class T>
constexpr double kTolerance = sizeof(T) == 4 ? 2e-4 : 1e-12;

template <class T>
Strided<T> laid_out(T* data, Index rows, Index cols, bool by_columns) {
  return {data, rows, cols, by_columns ? 1 : cols, by_columns ? rows : 1};
}

template <class T>
T& at(const Strided<T>& m, Index i, Index j) {
  return m.data[i * m.row_stride + j * m.col_stride];
}

template <class T>
void check_product(Index rows, Index depth, Index cols, int layout) {
  const auto a = random_array<T, 1>({rows * depth}, 1), b = random_array<T, 1>({depth * cols}, 2);
  auto c = random_array<T, 1>({rows * cols}, 3), expected = c;
  const auto left = laid_out(a.data(), rows, depth, layout & 1),
             right = laid_out(b.data(), depth, cols, layout & 2);
  const bool add = layout & 8;
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < cols; ++j) {
      T& total = at(laid_out(expected.data(), rows, cols, layout & 4), i, j);
      if (!add) total = 0;
      for (Index k = 0; k < depth; ++k) total -= at(left, i, k) * at(right, k, j);
    }
  }
  kernels<T>().multiply(left, right, laid_out(c.data(), rows, cols, layout & 4), -1, add);
  CHECK(distance(c, expected) < kTolerance<T>);
}

template <class T>
void check_triples(Index size) {
  constexpr Index kLength = 3 * kPadding;
  const auto a = random_array<T, 2>({size, kLength}, 1), b = random_array<T, 2>({size, kLength}, 2);
  std::vector<double> expected;
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i <= j; ++i) {
      for (Index l = j; l < size; ++l) {
        double& total = expected.emplace_back();
        for (Index n = 0; n < kLength; ++n) total += a(i, n) * b(j, n) * a(l, n);
      }
    }
  }
  std::vector<double> found(expected.size());
  const PanelView<const T> outer{a.data(), size, kLength, kLength}, middle{b.data(), size, kLength, kLength};
  kernels<T>().add_triples(outer, middle, outer, 0, size, found.data());
  CHECK(distance(found, expected) < kTolerance<T>);
}

template <class T>
void check_listed_triples(Index n_pairs, Index width) {
  constexpr Index kLength = 65 * kPadding;  // more than one run
  const auto a = random_array<T, 2>({3, kLength}, 1), c = random_array<T, 2>({width, kLength}, 2);
  std::vector<FeaturePair> pairs;
  std::vector<double> expected;
  for (std::int32_t p = 0; p < n_pairs; ++p) {
    pairs.push_back({p / 3, p % 3});
    for (Index l = 0; l < width; ++l) {
      double& total = expected.emplace_back();
      for (Index n = 0; n < kLength; ++n) total += a(p / 3, n) * a(p % 3, n) * c(l, n);
    }
  }
  std::vector<double> found(expected.size());
  kernels<T>().add_listed_triples({a.data(), 3, kLength, kLength}, pairs.data(), n_pairs,
                                  {c.data(), width, kLength, kLength}, found.data());
  CHECK(distance(found, expected) < kTolerance<T>);
}

template <class T>
void check_posteriors(Index k) {
  constexpr Index kLength = 2 * kPadding, kFeatures = 3;
  const auto rows = random_array<T, 2>({kFeatures, kLength}, 1),
             means = random_array<T, 2>({k, kFeatures}, 2);
  const auto offsets = random_array<T, 1>({k}, 3);
  const std::vector<T> slopes(k, 4), weights(kLength, 1);
  Matrix<T> squares({k, kLength}), shares({k, kLength});
  std::vector<T> logs(kLength);
  family_kernels<T>().score_spheres({rows.data(), kFeatures, kLength, kLength},
                                    {k, means.data(), offsets.data(), slopes.data()}, squares.data(),
                                    shares.data());
  kernels<T>().softmax({shares.data(), k, kLength, kLength}, weights.data(), shares.data(), logs.data());
  for (Index n = 0; n < kLength; ++n) {
    double total = 0, last = 0;
    for (Index j = 0; j < k; ++j) {
      double square = 0;
      for (Index f = 0; f < kFeatures; ++f) square += std::pow(rows(f, n) - means(j, f), 2);
      total += last = std::exp(offsets(j) - 4 * square);
    }
    CHECK(std::abs(logs[n] - std::log(total)) < kTolerance<T>);
    CHECK(std::abs(shares(k - 1, n) - last / total) < kTolerance<T>);
  }
}

TEST(kernel_products_in_every_layout) {
  for (Index rows : {1, 5, 7, 50}) {
    for (Index depth : {0, 3, 17, 131}) {
      for (Index cols : {1, 4, 9, 32, 71}) {
        for (int layout = 0; layout < 16; ++layout) {
          check_product<double>(rows, depth, cols, layout);
          check_product<float>(rows, depth, cols, layout);
        }
      }
    }
  }
}

TEST(kernel_third_moments) {
  for (Index size = 1; size <= 14; ++size) check_triples<double>(size), check_triples<float>(size);
}

TEST(kernel_listed_triples) {
  for (Index n_pairs : {1, 4, 6, 7}) {
    for (Index width = 1; width <= 11; ++width) {
      check_listed_triples<double>(n_pairs, width);
      check_listed_triples<float>(n_pairs, width);
    }
  }
}

TEST(kernel_posteriors) {
  for (Index k : {1, 2, 7, 19}) check_posteriors<double>(k), check_posteriors<float>(k);
}

TEST(kernel_eigensolver) {
  const double matrix[] = {2, 1, 0, 1, 2, 0, 0, 0, 5};
  const Eigenpairs pairs = leading_eigenpairs(MatrixView<double>(matrix, {3, 3}), 3);
  CHECK(distance(pairs.values, std::vector<double>{5, 3, 1}) < 1e-14);
  CHECK(std::abs(pairs.vectors(0, 1) - std::sqrt(0.5)) < 1e-14);
}

}  // namespace
}  // namespace jennrich::testing
