#pragma once

#include <vector>

namespace jennrich::cp {

/// How the data that the engine sees was made from another tensor. Its modes are turned to suit the kernels,
/// and its norm is brought near 1, so that no square overflows.
struct Frame {
  /// Mode m of the data is mode modes[m] of the original.
  std::vector<int> modes;
  /// What the original's values are multiplied by. A power of two, which costs no rounding.
  double scale = 1;

  /// The data's mode for one of the original's.
  int find(int original_mode) const {
    int mode = 0;
    while (modes[mode] != original_mode) ++mode;
    return mode;
  }
};

}  // namespace jennrich::cp
