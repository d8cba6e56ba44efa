#include "runtime/container.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

namespace jennrich {
namespace {

// The number in a file, divided by a second if there is one. "max", -1 or no file means no limit.
double limit_in(const std::string& path) {
  std::ifstream file(path);
  double quota = 0, period = 0;
  if (!(file >> quota) || quota <= 0) return HUGE_VAL;
  return file >> period && period > 0 ? quota / period : quota;
}

double v1_cores(const std::string& folder) {
  const double period = limit_in(folder + "/cpu.cfs_period_us");
  return period < HUGE_VAL ? limit_in(folder + "/cpu.cfs_quota_us") / period : HUGE_VAL;
}

double v1_bytes(const std::string& folder) { return limit_in(folder + "/memory.limit_in_bytes"); }
double v2_cores(const std::string& folder) { return limit_in(folder + "/cpu.max"); }
double v2_bytes(const std::string& folder) { return limit_in(folder + "/memory.max"); }

// The path of this process's group for a v1 controller, or with no controller for v2.
std::string group_of(const std::string& root, const std::string& controller) {
  std::ifstream file(root + "/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line);
    std::string hierarchy, controllers, group;
    std::getline(fields, hierarchy, ':');
    std::getline(fields, controllers, ':');
    std::getline(fields, group);
    if (("," + controllers + ",").find("," + controller + ",") != std::string::npos) return group;
  }
  return "";
}

// A container may see its own group at the mount point, under a path that only the host has. Going up
// through the ancestors finds that too.
double tightest(const std::string& root, const std::string& controller, double (*limit)(const std::string&)) {
  const std::string mount = root + "/sys/fs/cgroup/" + controller;
  std::string group = group_of(root, controller);
  double least = limit(mount + group);
  for (std::size_t slash; (slash = group.rfind('/')) != std::string::npos;) {
    group.resize(slash);
    least = std::min(least, limit(mount + group));
  }
  return least;
}

}  // namespace

ContainerLimits container_limits(const std::string& root) {
  return {std::min(tightest(root, "cpu", v1_cores), tightest(root, "", v2_cores)),
          std::min(tightest(root, "memory", v1_bytes), tightest(root, "", v2_bytes))};
}

}  // namespace jennrich
