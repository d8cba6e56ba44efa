// From a caller's array to the engine's data.
#pragma once

#include "cp/data/data.hpp"
#include "cp/data/fibres.hpp"

namespace jennrich::cp {

template <class T>
struct Opened {
  std::unique_ptr<Data<T>> data;
  Frame frame;
};

/// Checks a tensor, finds its gaps, and chooses its frame. The result reads the caller's memory.
template <class T>
Opened<T> open_dense(Team& team, const DenseView<T>& view);

}  // namespace jennrich::cp
