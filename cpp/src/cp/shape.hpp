#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include "jennrich/array.hpp"

namespace jennrich::cp {

/// The length of each mode. There are three or more.
using Shape = std::vector<Index>;

inline Shape to_shape(const std::array<Index, 3>& lengths) { return {lengths.begin(), lengths.end()}; }

/// A double, since it need not fit an integer.
inline double n_entries(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<>());
}

inline Index total_length(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), Index{0});
}

/// The free numbers of a CP model: all but one of each term's column lengths are arbitrary.
inline double n_parameters(const Shape& shape, Index rank) {
  return rank * (1.0 * total_length(shape) - (shape.size() - 1));
}

/// The mode that is `steps` further on, in a circle.
inline int mode_after(int mode, int steps, int order) {
  return mode + steps < order ? mode + steps : mode + steps - order;
}

inline Index second_largest(Shape values) {
  std::sort(values.begin(), values.end(), std::greater<>());
  return values[1];
}

/// The factor on each of a term's `order` columns that multiplies the term by `value`.
inline double root(double value, int order) {
  return order == 3 ? std::cbrt(value) : std::copysign(std::pow(std::abs(value), 1.0 / order), value);
}

inline Complex root(Complex value, int order) {
  return std::polar(root(std::abs(value), order), std::arg(value) / order);
}

}  // namespace jennrich::cp
