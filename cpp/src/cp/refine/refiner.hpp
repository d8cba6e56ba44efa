// A loss, and the local method that lowers it. A new loss is one more subclass of Refiner.
#pragma once

#include "cp/refine/constraints.hpp"

namespace jennrich::cp {

struct Stopping {
  int max_iter;
  /// Stop when a step promises less than this fraction of the loss.
  double tol;
  /// Loss that no model of this data can remove, as when it is a compressed core. It counts towards `tol`.
  double fixed_loss = 0;
  /// Give up once the steps are too small to get below this loss.
  double to_beat = HUGE_VAL;

  Stopping racing(double rival_loss) const { return {max_iter, tol, fixed_loss, rival_loss}; }
};

/// A model, and where refinement left it.
template <class T>
struct Refined {
  Factors<T> model;
  double loss = HUGE_VAL;
  bool converged = false;
  int n_iter = 0;
};

template <class T>
class Refiner {
 public:
  /// Zero for a perfect fit.
  virtual double loss(Team& team, const Data<T>& data, const Factors<T>& model) const = 0;
  /// Descends from a start that satisfies the constraints.
  virtual Refined<T> refine(Team& team, const Data<T>& data, const Constraints<T>& constraints,
                            Factors<T> start, const Stopping& stopping) const = 0;

 protected:
  ~Refiner() = default;
};

}  // namespace jennrich::cp
