// Where each fit came from, for the report.
#pragma once

#include <cmath>
#include <vector>

#include "jennrich/decompose.hpp"

namespace jennrich::cp {

struct Lineage {
  std::size_t start = 0;  ///< Its place in a StartLog.
  int n_moves = 0;        ///< Accepted since then.
};

/// The starts tried on one tensor, each with the relative error that it has reached.
class StartLog {
 public:
  explicit StartLog(double squared_norm) : squared_norm_(squared_norm) {}

  Lineage open(Start start) {
    trials_.push_back({start, NAN});
    return {trials_.size() - 1, 0};
  }

  void record(Lineage lineage, double loss) {
    trials_[lineage.start].objective = squared_norm_ > 0 ? std::sqrt(loss / squared_norm_) : 0;
  }

  /// Forgets every start but this lineage's, whose new place is returned.
  Lineage keep_only(Lineage lineage) {
    trials_ = {trials_[lineage.start]};
    return {0, lineage.n_moves};
  }

  /// Takes over the log of a projection of this tensor. What the projection lost adds to every error.
  void adopt(const StartLog& projected, double lost_fraction) {
    trials_ = projected.trials_;
    for (StartTrial& trial : trials_) {
      trial.objective = std::sqrt(lost_fraction + (1 - lost_fraction) * trial.objective * trial.objective);
    }
  }

  const StartTrial& operator[](Lineage lineage) const { return trials_[lineage.start]; }
  const std::vector<StartTrial>& trials() const { return trials_; }

 private:
  double squared_norm_;
  std::vector<StartTrial> trials_;
};

}  // namespace jennrich::cp
