#pragma once

#include <cmath>
#include <cstdint>

namespace jennrich {

/// SplitMix64. The standard library's distributions differ between vendors, and this one can jump.
class Random {
 public:
  /// The stream of `seed`, from its `position`-th number on.
  explicit Random(std::uint64_t seed, std::uint64_t position = 0) : state_(mix(seed) + position * kStep) {}

  std::uint64_t bits() { return mix(state_ += kStep); }

  /// Strictly between 0 and 1.
  double uniform() { return (static_cast<double>(static_cast<std::int64_t>(bits() >> 12)) + 0.5) * 0x1p-52; }

  /// Between -1 and 1: all that a sketch or a generic direction needs.
  double centred() { return 2 * uniform() - 1; }

  /// A bijection in which each bit of the result depends on every bit of `z`.
  static std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

 private:
  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;

  std::uint64_t state_;
};

}  // namespace jennrich
