#pragma once

#include "jennrich/array.hpp"

namespace jennrich {

/// Dense rows with their weights, if any, and their place in the whole, for error messages.
struct Chunk {
  Rows rows;
  VectorView<double> weights = {};
  Index first_row = 0;

  bool is_weighted() const { return weights.data != nullptr; }
  double weight(Index row) const { return is_weighted() ? weights(row) : 1; }
};

}  // namespace jennrich
