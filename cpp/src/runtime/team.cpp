#include "runtime/team.hpp"

#include <utility>

#include "runtime/errors.hpp"

namespace jennrich {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMostThreads = 1024;
// Workspaces may take this much of the memory left, so that the results have room. Small ones are not
// weighed.
constexpr double kWorkspaceShare = 0.25;
constexpr double kNegligibleBytes = 1e8;
// Short beside human patience, and long beside taking the GIL.
constexpr auto kPollInterval = std::chrono::milliseconds(50);
// Waking a sleeping thread costs more than the serial stretch between two loops usually lasts.
constexpr auto kSpinTime = std::chrono::microseconds(300);

// Unwinds a task after another one has failed.
struct Abandoned {};

thread_local bool running_task = false;

// Yielding in a tight loop would slow the thread that shares this core.
void relax() {
#ifdef __x86_64__
  for (int i = 0; i < 64; ++i) __builtin_ia32_pause();
#endif
  std::this_thread::yield();
}

}  // namespace

Team::Team(const Execution& execution, double bytes_per_worker) : execution_(execution) {
  require(execution.n_threads >= 0, "n_threads must not be negative, but is ", execution.n_threads);
  size_ = std::min(execution.n_threads > 0 ? execution.n_threads : available_threads(), kMostThreads);
  if (size_ * bytes_per_worker > kNegligibleBytes) {
    size_ = static_cast<int>(
        std::clamp<double>(kWorkspaceShare * available_memory() / bytes_per_worker, 1, size_));
  }
}

Team::~Team() {
  if (helpers_.empty()) return;
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    ++generation_;
  }
  wake_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

bool Team::inside_task() { return running_task; }

void Team::checkpoint() {
  if (failed_) throw Abandoned{};
  if (!execution_.poll || std::this_thread::get_id() != owner_) return;
  if (Clock::now() - last_poll_ < kPollInterval) return;
  execution_.poll();
  last_poll_ = Clock::now();
}

void Team::wait_briefly() {
  checkpoint();
  relax();
}

void Team::run(const Job& job) {
  job_ = job;
  next_task_ = 0;
  {
    const std::lock_guard lock(mutex_);
    open_ = true;
    ++generation_;
  }
  wake_.notify_all();
  start_helpers(std::min<Index>(size_, job.n_tasks) - 1);
  take_tasks(0);
  open_ = false;
  try {
    while (active_ > 0 && !failed_) wait_briefly();
  } catch (...) {
    record_failure();
  }
  while (active_ > 0) relax();
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Team::start_helpers(Index count) {
  try {
    while (Index(helpers_.size()) < count) {
      helpers_.emplace_back(&Team::serve, this, static_cast<int>(helpers_.size()) + 1);
    }
  } catch (const std::exception&) {
    // Out of threads or of memory. Those that did start share the work, and the result is the same.
  }
}

void Team::record_failure() {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
  failed_ = true;
}

void Team::take_tasks(int worker) {
  running_task = true;
  try {
    for (Index task = next_task_++; task < job_.n_tasks; task = next_task_++) {
      checkpoint();
      job_.call(job_.callable, task, worker);
    }
  } catch (...) {
    record_failure();
  }
  running_task = false;
}

void Team::serve(int worker) {
  const CheckpointScope scope(this);
  for (long seen = 0;;) {
    const auto idle_since = Clock::now();
    while (generation_ == seen && Clock::now() - idle_since < kSpinTime) relax();
    if (generation_ == seen) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return generation_ != seen; });
    }
    seen = generation_;
    if (closing_) return;
    // Announce first and look second: the owner closes the job first and looks second.
    ++active_;
    if (open_) take_tasks(worker);
    --active_;
  }
}

}  // namespace jennrich
