// The means of a Gaussian mixture with one shared variance, from rows that are seen once and never stored.
#include <cstdio>
#include <jennrich/jennrich.hpp>
#include <random>

using namespace jennrich;

constexpr Index kFeatures = 5, kComponents = 3, kSize = kFeatures + 1;

int main() {
  const double means[kComponents][kFeatures] = {{4, 0, 0, 1, 0}, {0, 4, 0, -1, 0}, {0, 0, 4, 0, 2}};
  std::mt19937 random(1);
  std::discrete_distribution<int> component{5, 3, 2};
  std::normal_distribution<double> noise;

  Moments moments(kFeatures);
  for (int n = 0; n < 500'000; ++n) {
    double row[kFeatures];
    const double* mean = means[component(random)];
    for (Index f = 0; f < kFeatures; ++f) row[f] = mean[f] + noise(random);
    moments.update(MatrixView<double>(row, {1, kFeatures}));
  }

  // The means span k - 1 directions, and the rest of the covariance's spectrum is the variance.
  const Matrix<double> covariance = moments.central2();
  const Eigenpairs spectrum = leading_eigenpairs(covariance.view(), kFeatures);
  double variance = 0;
  for (Index i = kComponents - 1; i < kFeatures; ++i) variance += spectrum.values(i) / (kSize - kComponents);

  // The moments of y = (1, x - mean), less the noise's part, are sums over the vectors (1, means[j] - mean).
  const Tensor<double> skew = moments.central3();
  Matrix<double> second({kSize, kSize});
  Tensor<double> third({kSize, kSize, kSize});
  second(0, 0) = third(0, 0, 0) = 1;
  for (Index i = 1; i < kSize; ++i) {
    for (Index j = 1; j < kSize; ++j) {
      second(i, j) = covariance(i - 1, j - 1) - (i == j ? variance : 0);
      third(0, i, j) = third(i, 0, j) = third(i, j, 0) = second(i, j);
      for (Index l = 1; l < kSize; ++l) third(i, j, l) = skew(i - 1, j - 1, l - 1);
    }
  }

  const auto found = decompose_symmetric(third.view(), second.view(), kComponents);
  const Vector<double> centre = moments.mean();
  for (Index j = 0; j < kComponents; ++j) {
    std::printf("weight %.3f mean", found.weights(j));
    for (Index f = 0; f < kFeatures; ++f) std::printf(" %6.3f", centre(f) + found.vectors(f + 1, j));
    std::printf("\n");
  }
}
