#pragma once

#include "cp/refine/normal_matrix.hpp"

namespace jennrich::cp {

/// Continues `step` towards the solution of normal * step = descent, moving only where `movable` is 1, or
/// everywhere if it is empty. `remainder` is descent - normal * step, before and after. It ends when
/// is_done(steps so far, the last one's gain in the quadratic model), or when there is nothing to gain.
template <class T, class Done>
void conjugate_gradients(NormalMatrix<T>& normal, const Mat<T>& movable, Mat<T>& step, Mat<T>& remainder,
                         Done is_done) {
  Mat<T> direction;
  Mat<T> image(step.rows(), step.cols());
  Mat<T> preconditioned(step.rows(), step.cols());
  double previous_size = 0;
  for (int n_steps = 1;; ++n_steps) {
    if (movable.size() == 0) {
      normal.precondition(remainder, preconditioned);
    } else {
      image = remainder.cwiseProduct(movable);
      normal.precondition(image, preconditioned);
      preconditioned = preconditioned.cwiseProduct(movable);
    }
    const double size = inner(remainder, preconditioned);
    if (n_steps == 1) {
      direction = preconditioned;
    } else {
      direction = preconditioned + size / previous_size * direction;
    }
    normal.apply(direction, image);
    const double curvature = inner(direction, image);
    if (!(size > 0 && curvature > 0)) return;
    step += size / curvature * direction;
    remainder -= size / curvature * image;
    previous_size = size;
    if (is_done(n_steps, size * size / curvature)) return;
  }
}

}  // namespace jennrich::cp
