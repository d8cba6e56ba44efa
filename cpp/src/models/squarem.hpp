// Where components overlap, EM creeps: each step is a nearly constant part of the last, and a small gain says
// little of how much is left. This measures that rate, jumps to where the steps lead (Varadhan and Roland's
// SQUAREM), and reports the gain of the whole way.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

namespace jennrich {

/// `Step` has the `parameters` that it reached, the `gain` that it is sure of, and their `lower_bound`.
template <class Parameters, class Step>
class Squarem {
 public:
  using Advance = std::function<Step(const Parameters&)>;
  /// combine(a, b, c, x, y) is c + x (a - c) + y (b - c), or nothing if those are no valid parameters.
  using Combine = std::function<std::optional<Parameters>(const Parameters&, const Parameters&,
                                                          const Parameters&, double, double)>;

  /// `creeps` says that EM is known to, as from a sample of the same rows.
  Squarem(Parameters start, Advance advance, Combine combine, double tol, bool creeps)
      : advance_(std::move(advance)),
        combine_(std::move(combine)),
        last_{std::move(start)},
        slowest_awaited_(std::clamp(1 - kPatience * tol, kModerateRate, kSlowestRate)),
        creeps_(creeps) {}

  const Step& last() const { return last_; }
  bool creeps() const { return creeps_; }

  /// One step of EM. Returns an estimate of what it and all later steps gain.
  double step() {
    if (!try_jump()) {
      Step next = advance_(last_.parameters);
      // Gains are quadratic in the steps, and unlike distances they have no unit.
      if (parent_) rate_ = std::fmin(std::sqrt(std::abs(next.gain / last_.gain)), kSlowestRate);
      grandparent_ = std::move(parent_);
      accept(std::move(last_.parameters), std::move(next));
    }
    // Fast directions hide slow ones, so only a rate that has always been fast is believed.
    return last_.gain / (1 - (rate_ < kFastRate && !creeps_ ? rate_ : slowest_awaited_));
  }

 private:
  static constexpr double kFastRate = 0.3;
  // At a faster rate than this, plain steps gain as much as a jump.
  static constexpr double kRateWorthAJump = 0.6;
  // A slower rate than this cannot be told from the rounding of the gains.
  static constexpr double kSlowestRate = 0.995;
  // A coarse tolerance goes with many parameters for the rows, and one of those always drifts. So the slowest
  // rate that is waited for falls with the tolerance, by this factor, down to a moderate one.
  static constexpr double kPatience = 500;
  static constexpr double kModerateRate = 0.8;
  // The longest jump, in steps, changes by this factor with each success or failure.
  static constexpr double kReachFactor = 4;

  void accept(Parameters from, Step next) {
    parent_ = std::move(from);
    last_ = std::move(next);
  }

  // Whether a step was spent on a jump. One that lowers the likelihood is not kept.
  bool try_jump() {
    if (!grandparent_ || rate_ <= kRateWorthAJump) return false;
    creeps_ = true;
    const double length = std::min(1 / (1 - rate_), reach_);
    std::optional<Parameters> target = combine_(*grandparent_, *parent_, last_.parameters,
                                                (1 - length) * (1 - length), 2 * length * (1 - length));
    grandparent_.reset();
    std::optional<Step> next;
    if (target) next = advance_(*target);
    if (next && next->lower_bound >= last_.lower_bound) {
      last_ = std::move(*next);
      parent_.reset();  // the jump's own step is mostly in the fast directions, and would hide the rate
      reach_ = std::max(reach_, length * kReachFactor);
    } else {
      reach_ = std::max(length / kReachFactor, 2.0);
    }
    return target.has_value();
  }

  Advance advance_;
  Combine combine_;
  Step last_;
  // The parameters from which plain steps led to the last ones.
  std::optional<Parameters> parent_;
  std::optional<Parameters> grandparent_;
  double slowest_awaited_;
  bool creeps_;
  double rate_ = kSlowestRate;  // until it is measured
  double reach_ = kReachFactor;
};

}  // namespace jennrich
