// A covariance matrix as components keep it: row-major, and followed by its whitener.
#pragma once

#include "linalg/matrix.hpp"

namespace jennrich {

class Covariance {
 public:
  using Square = Eigen::Map<const RowMat<double>>;

  static Index packed_size(Index n_features) { return 2 * n_features * n_features; }

  /// Raises the diagonal where a column's variance, given the columns before it, is below its floor.
  static Col<double> pack(const RowMat<double>& matrix, const Eigen::ArrayXd& floors);
  /// With floors that only keep it positive definite.
  static Col<double> pack(const RowMat<double>& matrix);

  Covariance(const double* packed, Index n_features) : packed_(packed), d_(n_features) {}

  Square matrix() const { return {packed_, d_, d_}; }
  /// Lower triangular W, with W matrix W' = I. Densities depend on this alone.
  Square whitener() const { return {packed_ + d_ * d_, d_, d_}; }

  bool is_valid() const;
  double log_determinant() const { return -2 * whitener().diagonal().array().log().sum(); }
  /// The diagonal of the inverse.
  Eigen::ArrayXd precisions() const { return whitener().colwise().squaredNorm(); }
  /// The mean squared Mahalanobis length of deviations with this second moment.
  double mean_distance(const RowMat<double>& second_moment) const;

 private:
  const double* packed_;
  Index d_;
};

}  // namespace jennrich
