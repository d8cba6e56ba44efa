// Runs the tests whose names contain the argument, or all.
#include <cstdio>
#include <cstring>

#include "check.hpp"

int main(int argc, char** argv) {
  int n_passed = 0, n_failed = 0;
  for (const auto& [name, run] : jennrich::testing::all_tests) {
    if (argc > 1 && !std::strstr(name, argv[1])) continue;
    try {
      run();
      ++n_passed;
    } catch (const std::exception& error) {
      std::printf("FAILED %s: %s\n", name, error.what());
      ++n_failed;
    }
  }
  std::printf("C++ tests on %s kernels: %d passed, %d failed\n", jennrich::instruction_set(), n_passed,
              n_failed);
  return n_failed > 0 || n_passed == 0;
}
