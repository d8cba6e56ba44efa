#pragma once

#include "border.hpp"
#include "moments/chunk.hpp"

namespace jennrich::bindings {

/// From a Python `Chunk` of dense rows.
inline Chunk dense_chunk(Lender& lender, py::handle chunk) {
  return {lender.rows(chunk.attr("rows")), lender.view<double, 1>(chunk.attr("weights")),
          chunk.attr("first_row").cast<Index>()};
}

/// The threads that a Python `Chunk` may be given.
inline Execution execution_for(py::handle chunk) {
  return interruptible(chunk.attr("n_threads").cast<int>());
}

}  // namespace jennrich::bindings
