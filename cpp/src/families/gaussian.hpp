// What the Gaussian families share: the constants of the density, and the guards on their variances.
#pragma once

#include "families/family.hpp"

namespace jennrich {

inline constexpr double kLog2Pi = 1.8378770664093454836;
/// A float resolves a deviation to four digits while the means span at most a thousand of them.
inline constexpr double kFloatVarianceRange = 1e6;
/// A variance is a difference of sums that may be floats. This part of those is their rounding.
inline constexpr double kSumsRounding = std::numeric_limits<float>::epsilon();
/// The floor of a variance, as a part of the pooled one, so that it means the same in any unit.
inline constexpr double kRelativeFloor = 1e-10;
/// Below this part of the pooled one, a variance is the floor's doing and not the data's.
inline constexpr double kCollapsed = 100 * kRelativeFloor;
/// Halves that are two points would have no variance, and an infinite gain.
inline constexpr double kLeastRemainingVariance = 1e-9;
/// The part of the variance along a direction that halving a true Gaussian there explains.
inline constexpr double kExplainedByChance = 2 / EIGEN_PI;

/// Whether the squares of deviations of these sizes, and long sums of them, fit in a float.
template <class Variances>
bool suit_floats(const Variances& variances) {
  return variances.minCoeff() > 1e-24 && variances.maxCoeff() < 1e24;
}

/// `Family::least_plausible` for Gaussians whose covariances have these log determinants.
double least_plausible_gaussian(const Col<double>& weights, const Eigen::ArrayXd& log_determinants,
                                Index n_features);

/// A component's covariance is `own` times that of its rows, plus `pooled` times that of all components.
struct Blend {
  double own;
  double pooled;
};

/// What keeps a covariance sound, given for each column in that column's unit. Scoring needs none of it.
struct Regularisation {
  Eigen::ArrayXd variances;   ///< Over all rows.
  Eigen::ArrayXd collapsed;   ///< Below these, a variance is that of a point.
  Eigen::ArrayXd floors;      ///< No variance goes below these.
  Eigen::ArrayXd unrewarded;  ///< A search gives no credit for going below these.
  double row_weight = 1;      ///< The weight that counts as one row.
  double ridge = 0;           ///< Added to every variance.

  /// Throws unless it suits rows of this width.
  void check(Index n_features) const;

  Eigen::ArrayXd floors_beside(const Eigen::ArrayXd& pooled) const {
    return floors.max(kRelativeFloor * pooled);
  }

  /// Shrinks towards the pooled covariance by a row for each of the matrix's `n_dimensions`, which is the
  /// weakest proper Wishart prior, and by less once the rows are ample. `own` and `pooled` are the diagonals.
  Blend blend(double count, Index n_dimensions, const Eigen::ArrayXd& own,
              const Eigen::ArrayXd& pooled) const;

  Mask is_collapsed(const Eigen::ArrayXd& own, const Eigen::ArrayXd& pooled) const {
    return own < collapsed.max(kCollapsed * pooled);
  }

  /// The variances at which a search values a component.
  Eigen::ArrayXd widened(const Eigen::ArrayXd& own, const Eigen::ArrayXd& pooled) const {
    return is_collapsed(own, pooled).select(pooled.max(own), own).max(unrewarded);
  }
};

}  // namespace jennrich
