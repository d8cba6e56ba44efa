#include "interpreter.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif

namespace jennrich::bindings {
namespace {

// Python delivers signals to its main thread only. This passes an interruption on to others. The GIL guards
// it.
struct Cancellation {
  bool cancelled = false;
};

thread_local std::vector<const Cancellation*> cancellations;
thread_local PyThreadState* released_state = nullptr;

// The threads that are computing without the GIL. It rises only under the GIL, so whoever holds that can
// wait for zero.
std::atomic<int> n_computing{0};

// Before Python 3.14, a thread that takes the GIL during shutdown gets pthread_exit, which unwinds the stack.
// The guard stops that in this frame, so it must not be inlined into a noexcept one.
template <class Call>
[[gnu::noinline]] void outliving_python(Call call) {
  struct Guard {
    bool returned = false;
    ~Guard() {
      while (!returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  call();
  guard.returned = true;
}

void release_gil() {
  ++n_computing;
  released_state = PyEval_SaveThread();
}

void take_gil() {
  --n_computing;
  outliving_python([] { PyEval_RestoreThread(released_state); });
}

#ifndef _WIN32
void wait_for_checkpoints() {
  // A fork without the GIL is not Python's, and its child cannot use the interpreter anyway.
  while (n_computing > 0 && PyGILState_Check()) std::this_thread::sleep_for(std::chrono::microseconds(100));
}
#endif

void poll() {
  const WithGil held;
  check_cancellation();
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace

WithoutGil::WithoutGil() { release_gil(); }
WithoutGil::~WithoutGil() { take_gil(); }
WithGil::WithGil() { take_gil(); }
WithGil::~WithGil() { release_gil(); }

py::object call_python(py::handle function, py::handle argument) {
  PyObject* result = nullptr;
  outliving_python([&] { result = PyObject_CallFunctionObjArgs(function.ptr(), argument.ptr(), nullptr); });
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

void check_cancellation() {
  for (const Cancellation* cancellation : cancellations) {
    if (!cancellation->cancelled) continue;
    PyErr_SetNone(PyExc_KeyboardInterrupt);
    throw py::error_already_set();
  }
}

Execution interruptible(int n_threads) { return {n_threads, poll}; }

void bind_interpreter(py::module_& module) {
#ifndef _WIN32
  pthread_atfork(wait_for_checkpoints, nullptr, nullptr);
#endif
  py::class_<Cancellation>(module, "Cancellation")
      .def(py::init<>())
      .def("cancel", [](Cancellation& self) { self.cancelled = true; })
      .def("__enter__", [](const Cancellation& self) { cancellations.push_back(&self); })
      .def("__exit__",
           [](const Cancellation& self, const py::args&) {
             if (!cancellations.empty() && cancellations.back() == &self) cancellations.pop_back();
           })
      .def("__reduce__", [](py::handle self) { return py::make_tuple(py::type::of(self), py::tuple()); });
}

}  // namespace jennrich::bindings
