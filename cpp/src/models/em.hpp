// The loop of expectation-maximisation, for every model and every place that its rows may be.
#pragma once

#include <functional>
#include <limits>

namespace jennrich {

struct Convergence {
  int n_iter = 0;
  double gain = std::numeric_limits<double>::infinity();  ///< What the last step returned.
  bool converged = false;
};

/// `step` makes one iteration and returns its gain. It runs until that is smaller than `tol` either way.
Convergence run_em(const std::function<double()>& step, int max_iter, double tol);

}  // namespace jennrich
