#include "models/em.hpp"

#include <cmath>

#include "runtime/checkpoint.hpp"

namespace jennrich {

Convergence run_em(const std::function<double()>& step, int max_iter, double tol) {
  Convergence state;
  while (state.n_iter < max_iter && !state.converged) {
    checkpoint();
    state.gain = step();
    state.converged = std::abs(state.gain) < tol;
    ++state.n_iter;
  }
  return state;
}

}  // namespace jennrich
