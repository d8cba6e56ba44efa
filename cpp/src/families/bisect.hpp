// Cutting a cluster in two across its widest direction, from which any family can make its split.
#pragma once

#include <optional>
#include <vector>

#include "linalg/matrix.hpp"
#include "moments/chunk.hpp"

namespace jennrich {

struct Bisection {
  RowMat<double> means;  ///< Of the two halves.
  double fraction;       ///< Of the weight, in the first half.
  double total;          ///< The mean squared distance of the rows from their mean, in `unit`s.
  double between;        ///< The part of `total` that the halves' means explain.
};

/// `members` have positive weight, and lie some `unit`s from `centre`. Nothing if they are all one point.
std::optional<Bisection> bisect(const Chunk& chunk, const std::vector<Index>& members,
                                const Eigen::RowVectorXd& centre, double unit, Random& random);

}  // namespace jennrich
