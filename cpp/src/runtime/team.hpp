#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <type_traits>
#include <vector>

#include "jennrich/array.hpp"
#include "jennrich/execution.hpp"
#include "runtime/checkpoint.hpp"

namespace jennrich {

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

/// A range cut into equal parts. The cuts depend on the problem alone, never on the number of threads.
struct Blocks {
  Index total, size;

  /// Parts that repay the cost of handing them to a thread, given the multiply-adds for each item.
  static Blocks of_work(Index total, double cost, Index multiple = 1) {
    constexpr double kLeastWork = 4e5;  // about the 30 microseconds that starting a thread takes
    constexpr Index kMostParts = 256;   // enough to balance any likely number of threads
    const Index least = static_cast<Index>(kLeastWork / std::max(cost, 1.0)) + 1;
    Index parts = std::clamp<Index>(total / std::max(least, multiple), 1, kMostParts);
    if (parts > 1) parts -= parts % 2;  // so that two cores finish together
    return {total, round_up(std::max<Index>(ceil_div(total, parts), 1), multiple)};
  }

  Index count() const { return ceil_div(total, size); }
  Index begin(Index block) const { return block * size; }
  Index end(Index block) const { return std::min(total, (block + 1) * size); }
  Index length(Index block) const { return end(block) - begin(block); }
};

/// The threads of one library call. They start when first needed and are joined before the call returns,
/// which is what makes forking safe. A team of one allocates nothing. While a team exists, the free
/// `checkpoint()` on any of its threads is the team's.
class Team {
 public:
  /// `bytes_per_worker` keeps a large workspace from being copied for more threads than memory can bear.
  explicit Team(const Execution& execution, double bytes_per_worker = 0);
  explicit Team(Execution&&, double = 0) = delete;
  Team(const Team&) = delete;
  ~Team();

  int size() const { return size_; }

  /// A point at which long work may be cancelled. Any worker may call it.
  void checkpoint();
  /// For a worker that waits on another.
  void wait_briefly();
  bool is_cancellable() const { return bool(execution_.poll); }

  /// Calls body(task, worker) for each task. A loop inside another runs on the thread that reaches it.
  template <class Body>
  void for_each(Index n_tasks, Body&& body) {
    if (n_tasks <= 1 || size_ == 1 || inside_task()) {
      for (Index task = 0; task < n_tasks; ++task) {
        if (task > 0) checkpoint();
        body(task, 0);
      }
      return;
    }
    using Callable = std::remove_reference_t<Body>;
    run({n_tasks, &body,
         [](void* callable, Index task, int worker) { (*static_cast<Callable*>(callable))(task, worker); }});
  }

 private:
  struct Job {
    Index n_tasks = 0;
    void* callable = nullptr;
    void (*call)(void*, Index, int) = nullptr;
  };

  static bool inside_task();
  void run(const Job& job);
  void start_helpers(Index count);
  void take_tasks(int worker);
  void record_failure();
  void serve(int worker);

  const Execution& execution_;
  const CheckpointScope scope_{this};
  int size_;
  const std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point last_poll_ = std::chrono::steady_clock::now();
  std::vector<std::thread> helpers_;

  Job job_;
  std::atomic<Index> next_task_{0};
  std::atomic<long> generation_{0};
  std::atomic<int> active_{0};
  std::atomic<bool> open_{false}, failed_{false}, closing_{false};
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::condition_variable wake_;
};

}  // namespace jennrich
