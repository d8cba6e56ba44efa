#pragma once

#include <chrono>
#include <future>
#include <memory>
#include <system_error>
#include <thread>
#include <utility>

#include "runtime/checkpoint.hpp"

namespace jennrich {

/// Returns solve(matrix), which takes about `flops`, in a way that can be cancelled.
///
/// Eigen's dense solvers have no checkpoints. So a long one works on a copy, in a thread of its own, while
/// the caller polls. If the call is cancelled, that thread finishes alone and its result is dropped: `solve`
/// must therefore refer to nothing but its argument.
template <class Solve, class Input>
auto abandonable(double flops, Solve solve, Input&& matrix) {
  // Some tens of milliseconds: too short for anyone to notice, and long beside starting a thread.
  constexpr double kLeastFlops = 2e8;
  constexpr auto kWait = std::chrono::milliseconds(10);
  if (flops < kLeastFlops || !is_cancellable()) return solve(std::forward<Input>(matrix));

  using Task = std::packaged_task<decltype(solve(matrix))()>;
  const auto task =
      std::make_shared<Task>([solve, copy = std::forward<Input>(matrix)] { return solve(copy); });
  auto result = task->get_future();
  try {
    std::thread([task] { (*task)(); }).detach();
  } catch (const std::system_error&) {
    (*task)();  // without a thread to spare, the answer is the same
  }
  while (result.wait_for(kWait) != std::future_status::ready) checkpoint();
  return result.get();
}

}  // namespace jennrich
