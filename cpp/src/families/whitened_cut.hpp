// Cutting a cluster that may have any shape. Its widest direction says little then: two parallel cigars are
// widest along their length. Third and fourth moments show where it is least like one Gaussian.
#pragma once

#include "families/bisect.hpp"
#include "families/covariance.hpp"

namespace jennrich {

struct WhitenedCut {
  RowMat<double> means;   ///< Of the two halves.
  double fraction;        ///< Of the weight, in the first half.
  RowMat<double> within;  ///< The halves' pooled covariance.
  double remaining;       ///< Its determinant over the whole cluster's.
};

/// `centre` and `covariance` are those of the component to which the members belong. No cut explains the
/// `unrewarded` variances, which keeps it from columns that are mostly one value.
std::optional<WhitenedCut> whitened_cut(const Chunk& chunk, const std::vector<Index>& members,
                                        const Eigen::RowVectorXd& centre, const Covariance& covariance,
                                        const Eigen::ArrayXd& unrewarded, Random& random);

}  // namespace jennrich
