// What the operating system lets this process use.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "jennrich/execution.hpp"
#include "runtime/errors.hpp"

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

// A container's limit is a number, or a quota and its period. "max", or no file, means no limit.
double container_limit(const char* path) {
  std::FILE* file = std::fopen(path, "r");
  if (!file) return HUGE_VAL;
  double quota = 0, period = 1;
  const bool limited = std::fscanf(file, "%lf %lf", &quota, &period) >= 1;
  std::fclose(file);
  return limited ? quota / period : HUGE_VAL;
}

int usable_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

int available_threads() {
  static const double quota = std::ceil(container_limit("/sys/fs/cgroup/cpu.max"));
  int count = static_cast<int>(std::min<double>(usable_cores(), quota));
  if (const char* text = std::getenv("OMP_NUM_THREADS"); text && std::atoi(text) > 0) {
    count = std::min(count, std::atoi(text));
  }
  return std::max(count, 1);
}

double memory_limit() {
#ifdef _WIN32
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  return GlobalMemoryStatusEx(&status) ? static_cast<double>(status.ullTotalPhys) : HUGE_VAL;
#else
  static const double installed = std::min(container_limit("/sys/fs/cgroup/memory.max"),
                                           1.0 * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  rlimit cap{};
  const bool capped = getrlimit(RLIMIT_AS, &cap) == 0 && cap.rlim_cur != RLIM_INFINITY;
  return capped ? std::min(installed, static_cast<double>(cap.rlim_cur)) : installed;
#endif
}

void require_memory(double bytes, const char* purpose) {
  if (bytes < 1e7 || bytes <= memory_limit()) return;  // small requests skip the system call
  char message[256];
  std::snprintf(message, sizeof message, "%s would need %.1f GB of memory, but this process may use %.1f GB",
                purpose, bytes / 1e9, memory_limit() / 1e9);
  throw std::length_error(message);
}

}  // namespace jennrich
