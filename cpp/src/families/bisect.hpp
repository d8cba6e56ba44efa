// Cutting a cluster in two, from which any family can make its split.
#pragma once

#include <optional>
#include <vector>

#include "linalg/matrix.hpp"
#include "moments/chunk.hpp"

namespace jennrich {

struct Bisection {
  RowMat<double> means;  ///< Of the two halves.
  double fraction;       ///< Of the weight, in the first half.
  Col<double> between;  ///< In the cluster's units. Its outer square is the covariance that the cut explains.
};

/// Some rows, about their own mean. A gap counts as lying at the centre.
///
/// A direction to cut across is given as positions: where each row lies along it, with a mean of zero.
class Cluster {
 public:
  /// `members` have positive weight, and lie some `units` from `centre` in each column.
  Cluster(const Chunk& chunk, const std::vector<Index>& members, const Eigen::RowVectorXd& centre,
          const Eigen::ArrayXd& units);

  /// Each row times the root of its part of the weight, so that their Gram matrix is the covariance.
  const Mat<double>& scaled_rows() const { return rows_; }
  /// Each row's part of the weight.
  const Eigen::ArrayXd& shares() const { return shares_; }
  /// Whether the rows are more than one point.
  bool has_spread() const;

  Eigen::ArrayXd positions_along(const Col<double>& direction) const;
  Eigen::ArrayXd along_widest_direction(Random& random) const;
  /// The eligible column that is nearest to taking two values.
  Eigen::ArrayXd along_most_bimodal_column(const Eigen::ArrayX<bool>& is_eligible) const;

  /// 2-means on the line. Nothing if a side would be empty.
  std::optional<Bisection> cut(const Eigen::ArrayXd& positions) const;

 private:
  Mat<double> rows_;
  Eigen::ArrayXd shares_;
  Eigen::ArrayXd roots_;
  Eigen::ArrayXd units_;
  Eigen::RowVectorXd mean_;
};

/// The entropy of a label that says on which side of a cut a row lies.
inline double label_entropy(double fraction) {
  double total = 0;
  for (const double part : {fraction, 1 - fraction}) {
    if (part > 0) total -= part * std::log(part);
  }
  return total;
}

}  // namespace jennrich
