// Cancelling, and the limits of the machine.
#include <filesystem>
#include <fstream>
#include <random>

#include "check.hpp"
#include "linalg/multiply.hpp"
#include "linalg/solvers.hpp"
#include "runtime/container.hpp"

namespace jennrich::testing {
namespace {

namespace fs = std::filesystem;

struct Stop {};

// The limits that a machine with these files would set.
ContainerLimits limits_with(const std::vector<std::pair<std::string, std::string>>& files) {
  const fs::path root = fs::temp_directory_path() / ("jennrich" + std::to_string(std::random_device{}()));
  for (const auto& [name, text] : files) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  const ContainerLimits limits = container_limits(root.string());
  fs::remove_all(root);
  return limits;
}

TEST(nested_v2_groups_give_their_tightest_limits) {
  const ContainerLimits limits = limits_with({{"proc/self/cgroup", "0::/jobs/7/step"},
                                              {"sys/fs/cgroup/jobs/memory.max", "4000"},
                                              {"sys/fs/cgroup/jobs/7/memory.max", "9000"},
                                              {"sys/fs/cgroup/jobs/7/cpu.max", "250000 100000"},
                                              {"sys/fs/cgroup/jobs/7/step/memory.max", "max"},
                                              {"sys/fs/cgroup/jobs/7/step/cpu.max", "max 100000"}});
  CHECK(limits.cores == 2.5 && limits.bytes == 4000);
}

TEST(v1_groups_are_found_under_their_path_or_at_the_mount_point) {
  const ContainerLimits limits =
      limits_with({{"proc/self/cgroup", "5:cpuset:/other\n4:memory:/docker/a\n3:cpu,cpuacct:/job\n0::/"},
                   {"sys/fs/cgroup/memory/memory.limit_in_bytes", "5000"},
                   {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1"},
                   {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"},
                   {"sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "150000"},
                   {"sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "50000"}});
  CHECK(limits.cores == 3 && limits.bytes == 5000);
}

TEST(without_control_groups_there_is_no_limit) {
  const ContainerLimits limits = limits_with({});
  CHECK(std::isinf(limits.cores) && std::isinf(limits.bytes));
}

TEST(an_array_too_large_is_refused) {
  CHECK(throws<std::length_error>([] { Vector<double>({Index{1} << 50}); }));
}

TEST(the_caller_polls_while_it_waits_for_a_helper) {
  const Execution execution{2, [] { throw Stop{}; }};
  Team team(execution);
  std::atomic<bool> helper_started{false};
  CHECK(throws<Stop>([&] {
    team.for_each(2, [&](Index, int worker) {
      if (worker > 0) helper_started = true;
      while (!helper_started) std::this_thread::yield();
      while (worker > 0) checkpoint();
    });
  }));
}

TEST(a_product_cut_for_checkpoints_is_the_product) {
  Random random(1);
  for (const auto& [rows, depth, cols] : {std::array{1301, 600, 600}, {600, 1301, 600}, {600, 600, 1301}}) {
    const Mat<double> a = random_matrix<double>(rows, depth, random);
    const Mat<double> b = random_matrix<double>(depth, cols, random);
    const Col<double> probe = random_matrix<double>(cols, 1, random);
    CHECK((product(nullptr, a, b) * probe - a * (b * probe)).norm() < 1e-8);
  }
}

TEST(a_solver_gives_the_same_bits_when_it_can_be_abandoned) {
  Random random(1);
  const Mat<double> matrix = random_matrix<double>(300, 300, random);
  const auto plain = hermitian_eigen(matrix);
  const Execution execution{1, [] {}};
  const Team team(execution);
  CHECK(hermitian_eigen(matrix).vectors == plain.vectors);
}

TEST(a_failed_eigensolver_gives_no_numbers) {
  Mat<double> matrix = Mat<double>::Ones(5, 5);
  matrix(4, 3) = NAN;
  CHECK(hermitian_eigen(matrix).values.array().isNaN().all());
}

}  // namespace
}  // namespace jennrich::testing
