// Computing beside the interpreter: the GIL, Ctrl-C, fork and exit.
#pragma once

#include <pybind11/pybind11.h>

#include "jennrich/execution.hpp"
#include "runtime/team.hpp"

namespace jennrich::bindings {

namespace py = pybind11;

/// Lets other Python threads run. Two things set it apart from pybind11's guard:
///
/// - A daemon thread that wants the GIL back after the interpreter has ended sleeps until the process ends.
///   Python would unwind its stack, which aborts at the first destructor.
/// - A fork waits until each thread that has one is at a checkpoint or has finished, so that the child finds
///   no object half changed.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil();
};

/// Takes the GIL back for a while, inside the scope of a `WithoutGil`.
class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  ~WithGil();
};

/// Calls a Python function with one argument or none. The interpreter may end meanwhile.
py::object call_python(py::handle function, py::handle argument = {});

/// Throws KeyboardInterrupt if this thread works under a `Cancellation` that was cancelled. Needs the GIL.
void check_cancellation();

/// Zero threads means all that are available. Ctrl-C or a `Cancellation` stops the call.
Execution interruptible(int n_threads);

/// Calls `function` without the GIL, and interruptibly. Its arguments were made with the GIL.
template <class Function, class... Arguments>
auto unlocked(Function function, Arguments&&... arguments) {
  check_cancellation();
  const Execution execution = interruptible(1);
  const Team alone(execution);  // serves the checkpoints of work that has no team of its own
  const WithoutGil released;
  return function(std::forward<Arguments>(arguments)...);
}

void bind_interpreter(py::module_& module);

}  // namespace jennrich::bindings
