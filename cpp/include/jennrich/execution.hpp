#pragma once

#include <functional>

namespace jennrich {

/// How a call runs. No thread outlives the call, and the result's bits do not depend on their number.
struct Execution {
  /// Zero means `available_threads()`.
  int n_threads = 0;
  /// Called now and then on the calling thread during long work. Throw from it to cancel the call.
  std::function<void()> poll = nullptr;
};

/// The cores that this process may use, within its CPU quota and OMP_NUM_THREADS.
int available_threads();

/// The kernels in use: "baseline", "avx2" or "avx512". JENNRICH_ISA forces one; it is read once.
const char* instruction_set();

}  // namespace jennrich
