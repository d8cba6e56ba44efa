#include "families/gaussian.hpp"

namespace jennrich {

double least_plausible_gaussian(const Col<double>& weights, const Eigen::ArrayXd& log_determinants,
                                Index n_features) {
  // A row falls this far below its component's mean log density with a chance under exp(-kRarity), by
  // Laurent and Massart's bound on a chi-square's tail.
  constexpr double kRarity = 16;
  const double slack = std::sqrt(kRarity * n_features) + kRarity;
  const double least_mean =
      (log_weights(weights) - log_determinants / 2).minCoeff() - n_features * (kLog2Pi + 1) / 2;
  return least_mean - slack;
}

void Regularisation::check(Index n_features) const {
  require(variances.size() == n_features && collapsed.size() == n_features && floors.size() == n_features &&
              unrewarded.size() == n_features,
          "the regularisation is not for ", n_features, " features");
}

Blend Regularisation::blend(double count, Index n_dimensions, const Eigen::ArrayXd& own,
                            const Eigen::ArrayXd& pooled) const {
  // With this many rows for each dimension, a sample's eigenvalues are within a factor of two of the truth.
  constexpr double kAmpleRows = 10;
  // The target is at most this many times the component's own size, or a wide one would swell a tight one.
  constexpr double kLargestTarget = 4;
  const double n_rows = count / row_weight;
  const double ampleness = n_rows / (kAmpleRows * n_dimensions);
  const double prior_rows = n_dimensions / (1 + ampleness * ampleness);
  const double size = (pooled > 0).select(own / pooled, 1.0).mean();
  const double share = prior_rows / (n_rows + prior_rows);
  return {1 - share, share * std::min(1.0, kLargestTarget * size)};
}

}  // namespace jennrich
