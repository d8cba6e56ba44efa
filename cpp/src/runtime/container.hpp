#pragma once

#include <cmath>
#include <string>

namespace jennrich {

/// What Linux's control groups allow a process. Infinite where they set no limit.
struct ContainerLimits {
  double cores = HUGE_VAL;
  double bytes = HUGE_VAL;
};

/// The tightest limits of this process's groups and their ancestors, in cgroup v1 and v2. `root` is the
/// folder that holds /proc and /sys.
ContainerLimits container_limits(const std::string& root = "");

}  // namespace jennrich
