#pragma once

#include "tensor/normal_matrix.hpp"

namespace jennrich {

/// Continues `step` towards the solution of normal * step = descent, moving only where `free` is 1 (an empty
/// `free` is everywhere). `left` is descent - normal * step, before and after. It ends when
/// `is_done(steps so far, the last one's gain in the quadratic model)`, or when there is nothing to gain.
template <class T, class Done>
void conjugate_gradients(NormalMatrix<T>& normal, const Mat<T>& free, Mat<T>& step, Mat<T>& left,
                         Done is_done) {
  Mat<T> direction, image(step.rows(), step.cols()), conditioned(step.rows(), step.cols());
  double previous = 0;
  for (int n = 1;; ++n) {
    if (free.size() > 0) image = left.cwiseProduct(free);
    normal.precondition(free.size() > 0 ? image : left, conditioned);
    if (free.size() > 0) conditioned = conditioned.cwiseProduct(free);
    const double size = inner(left, conditioned);
    if (n == 1) direction = conditioned;
    if (n > 1) direction = conditioned + size / previous * direction;
    normal.apply(direction, image);
    const double curvature = inner(direction, image);
    if (!(size > 0 && curvature > 0)) return;
    step += size / curvature * direction;
    left -= size / curvature * image;
    previous = size;
    if (is_done(n, size * size / curvature)) return;
  }
}

}  // namespace jennrich
