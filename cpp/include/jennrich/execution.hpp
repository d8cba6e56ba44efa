#pragma once

#include <functional>

namespace jennrich {

/// How a call runs. The result's bits do not depend on the number of threads, and none outlives a call
/// that returns.
struct Execution {
  /// Zero means `available_threads()`.
  int n_threads = 0;
  /// Called now and then on the calling thread during long work. Throw from it to cancel the call. A large
  /// dense factorisation that was under way then finishes in the background, on a copy of its own.
  std::function<void()> poll = nullptr;
};

/// The cores that this process may use, within its CPU quota and OMP_NUM_THREADS. Those two are read
/// once.
int available_threads();

/// The kernels in use: "baseline", "avx2" or "avx512". JENNRICH_ISA forces one; it is read once.
const char* instruction_set();

}  // namespace jennrich
