// How Gaussians with correlated columns score rows and sum them.
#pragma once

#include "families/covariance.hpp"
#include "families/family.hpp"

namespace jennrich {

/// `covariances` has one for each component, or one for all. They must outlive the scorer.
///
/// The statistics' sums are, for each component, that of x - mean; and then, for each covariance, the scatter
/// of its components' rows about their means.
std::unique_ptr<Scorer<double>> ellipsoid_scorer(const RowMat<double>& means,
                                                 const std::vector<Covariance>& covariances,
                                                 const Col<double>& weights);

/// Null where single precision would lose too much.
std::unique_ptr<Scorer<float>> float_ellipsoid_scorer(const RowMat<double>& means,
                                                      const std::vector<Covariance>& covariances,
                                                      const Col<double>& weights);

}  // namespace jennrich
