#pragma once

#include <cmath>

namespace jennrich {

/// The largest squared singular value of a `rows` x `cols` matrix of unit white noise: the edge of Marchenko
/// and Pastur's law. The singular value passes its edge by `margin` with a probability below exp(-margin^2 /
/// 2) (Davidson and Szarek), and in practice far more seldom.
inline double noise_edge(double rows, double cols, double margin) {
  const double singular_value = std::sqrt(rows) + std::sqrt(cols) + margin;
  return singular_value * singular_value;
}

}  // namespace jennrich
