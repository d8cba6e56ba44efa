#include "runtime/machine.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "jennrich/execution.hpp"
#include "runtime/container.hpp"

#ifdef _WIN32
#define NOMINMAX
#include <windows.h>
#else
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

namespace jennrich {
namespace {

// Asking the system costs more than filling a smaller array does.
constexpr double kLeastCheckedBytes = 1e7;

const ContainerLimits& container() {
  static const ContainerLimits limits = container_limits();
  return limits;
}

int usable_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

int parse_thread_limit(const char* setting) { return setting ? std::atoi(setting) : 0; }

// Read once, as OpenMP does: programs change the variable for the sake of the processes that they start.
std::atomic<int>& thread_limit() {
  static std::atomic<int> limit{parse_thread_limit(std::getenv("OMP_NUM_THREADS"))};
  return limit;
}

// A limit on some measure of memory, and how much of it is taken.
struct Budget {
  double limit = HUGE_VAL, held = 0;

  double left() const { return std::max(limit - held, 0.0); }
};

#ifdef _WIN32

Budget tightest_budget() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  return {GlobalMemoryStatusEx(&status) ? static_cast<double>(status.ullTotalPhys) : HUGE_VAL};
}

#else

// In pages. All zero on a system without /proc.
struct Usage {
  long address_space = 0, resident = 0, shared = 0;
};

Usage usage() {
  Usage pages;
  if (std::FILE* file = std::fopen("/proc/self/statm", "r")) {
    if (std::fscanf(file, "%ld %ld %ld", &pages.address_space, &pages.resident, &pages.shared) != 3)
      pages = {};
    std::fclose(file);
  }
  return pages;
}

Budget tightest_budget() {
  static const double page = sysconf(_SC_PAGESIZE);
  static const double installed = std::min(container().bytes, page * sysconf(_SC_PHYS_PAGES));
  const Usage pages = usage();
  // The pages of mapped files do not count, since the system can drop them.
  const Budget physical{installed, page * (pages.resident - pages.shared)};
  rlimit cap{};
  if (getrlimit(RLIMIT_AS, &cap) != 0 || cap.rlim_cur == RLIM_INFINITY) return physical;
  const Budget addresses{static_cast<double>(cap.rlim_cur), page * pages.address_space};
  return addresses.left() < physical.left() ? addresses : physical;
}

#endif

}  // namespace

void set_thread_limit(const char* setting) { thread_limit() = parse_thread_limit(setting); }

int available_threads() {
  int count = static_cast<int>(std::min<double>(usable_cores(), std::ceil(container().cores)));
  if (const int limit = thread_limit(); limit > 0) count = std::min(count, limit);
  return std::max(count, 1);
}

double available_memory() { return tightest_budget().left(); }

void require_memory(double bytes, const char* purpose) {
  if (bytes >= kLeastCheckedBytes && bytes > available_memory()) refuse_memory(bytes, purpose);
}

void refuse_memory(double bytes, const char* purpose) {
  const Budget budget = tightest_budget();
  const int decimals = bytes < 1e9 ? 3 : 1;
  char message[320];
  std::snprintf(message, sizeof message,
                "%s would need %.*f GB of memory, but this process may use %.*f GB and holds %.*f GB already",
                purpose, decimals, bytes / 1e9, decimals, budget.limit / 1e9, decimals, budget.held / 1e9);
  throw std::length_error(message);
}

}  // namespace jennrich
