#pragma once

#include <limits>

#include "tensor/residual.hpp"

namespace jennrich {

inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
/// A squared error below this share of the squared norm is rounding.
inline constexpr double kExact = 1e-28;
/// The same, for factors whose conditioning costs two more digits.
inline constexpr double kNearlyExact = 1e4 * kExact;

struct Stopping {
  int max_iter;
  double tol;
  /// Error that no model of this tensor can remove, as when it is a compressed core. It counts towards `tol`.
  double fixed_error = 0;
  /// Give up once the steps are too small to get below this error.
  double to_beat = HUGE_VAL;

  Stopping racing(double rival_error) const { return {max_iter, tol, fixed_error, rival_error}; }
};

template <class T>
struct Fit {
  Factors<T> model;
  double squared_error = HUGE_VAL;
  bool converged = false;
  int n_iter = 0;
};

/// An algebraic answer as it stands. It has converged only if it is exact, which for eigenvectors means to
/// about half the digits.
template <class T>
Fit<T> unrefined(Team& team, const Fibres<T>& tensor, Factors<T> model) {
  const double error = squared_error(team, tensor, model);
  return {std::move(model), error, error <= kEpsilon * tensor.squared_norm()};
}

/// Levenberg-Marquardt with preconditioned conjugate gradients. It moves all three factors at once, so
/// unlike alternating least squares it does not crawl when they are collinear. The start must satisfy the
/// constraint.
template <class T>
Fit<T> gauss_newton(Team& team, const Fibres<T>& tensor, Factors<T> start, Constraint constraint,
                    const Stopping& stopping);

}  // namespace jennrich
