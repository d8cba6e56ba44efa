#pragma once

#include "tensor/residual.hpp"

namespace jennrich {

/// A squared error below this share of the squared norm is rounding.
inline constexpr double kExact = 1e-28;

struct Stopping {
  int max_iter;
  double tol;
  /// Error that no model of this tensor can remove, as when it is a compressed core. It counts towards `tol`.
  double fixed_error = 0;
  /// Give up once the steps are too small to get below this error.
  double to_beat = HUGE_VAL;
};

template <class T>
struct Fit {
  Factors<T> model;
  double squared_error = HUGE_VAL;
  bool converged = false;
  int n_iter = 0;
};

/// Levenberg-Marquardt with preconditioned conjugate gradients. It moves all three factors at once, so
/// unlike alternating least squares it does not crawl when they are collinear. The start must satisfy the
/// constraint.
template <class T>
Fit<T> gauss_newton(Team& team, const Fibres<T>& tensor, Factors<T> start, Constraint constraint,
                    const Stopping& stopping);

}  // namespace jennrich
