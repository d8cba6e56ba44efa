#pragma once

#include "linalg/rounding.hpp"
#include "linalg/solvers.hpp"

namespace jennrich {

/// The x >= 0 that minimises |A x - b|, from gram = A'A and right = A'b, by Lawson and Hanson's active-set
/// method.
inline Col<double> nonnegative_least_squares(const Mat<double>& gram, const Col<double>& right) {
  // In exact arithmetic it ends by itself, in about one round an unknown. Rounding could make it cycle.
  const Index most_rounds = 4 * right.size();
  Col<double> x = Col<double>::Zero(right.size());
  std::vector<Index> free;
  for (Index round = 0; round < most_rounds; ++round) {
    Col<double> slope = right - gram * x;
    slope(picks(free)).setZero();
    Index entering = 0;
    const double steepest = slope.maxCoeff(&entering);
    if (!(steepest > kResolution * right.cwiseAbs().maxCoeff())) break;
    free.push_back(entering);

    // Go towards the optimum of the free unknowns, and pin each one that reaches zero on the way.
    while (!free.empty()) {
      const Col<double> target = inverse_of_gram<double>(gram(picks(free), picks(free))) * right(picks(free));
      const Col<double> now = x(picks(free));
      Index leaving = 0;
      const double reach =
          (target.array() < 0).select(now.array() / (now - target).array(), 1).minCoeff(&leaving);
      x(picks(free)) = (now + reach * (target - now)).cwiseMax(0);
      if (reach >= 1) break;
      x[free[leaving]] = 0;
      free.erase(free.begin() + leaving);
    }
  }
  return x;
}

}  // namespace jennrich
