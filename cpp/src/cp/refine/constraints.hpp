// What the factors are held to: a constraint for each mode, and perhaps a tie between the modes.
#pragma once

#include "cp/data/data.hpp"

namespace jennrich::cp {

/// A set to which each column of one factor must belong. It must hold a column's positive multiples too,
/// since a term's weight moves freely among its modes.
template <class T>
class Constraint {
 public:
  using Columns = Eigen::Ref<Mat<T>>;
  using ConstColumns = Eigen::Ref<const Mat<T>>;

  virtual ~Constraint() = default;

  /// Replaces each column by the nearest one in the set.
  virtual void project(Columns factor) const = 0;
  /// Turns random columns into random members of the set.
  virtual void make_start(Columns factor) const { project(factor); }
  /// Zeroes `movable` at the entries that the set holds still against `descent`. It only saves time: those
  /// that a step takes out of the set are found by projecting.
  virtual void hold(ConstColumns /*factor*/, ConstColumns /*descent*/, Columns /*movable*/) const {}
};

class Nonnegative final : public Constraint<double> {
 public:
  void project(Columns factor) const override { factor = factor.cwiseMax(0); }
  /// Clipping would leave half of the entries on the boundary.
  void make_start(Columns factor) const override { factor = factor.cwiseAbs(); }
  void hold(ConstColumns factor, ConstColumns descent, Columns movable) const override {
    movable = (factor.array() > 0 || descent.array() > 0).cast<double>();
  }
};

/// By default, none.
template <class T>
class Constraints {
 public:
  /// Every mode has the same factor.
  static Constraints symmetric() {
    Constraints result;
    result.tied_ = true;
    return result;
  }

  void set(int mode, std::shared_ptr<const Constraint<T>> constraint) {
    by_mode_.resize(std::max<std::size_t>(by_mode_.size(), mode + 1));
    by_mode_[mode] = std::move(constraint);
  }

  /// Null for a mode that is free.
  const Constraint<T>* on(int mode) const {
    return mode < static_cast<int>(by_mode_.size()) ? by_mode_[mode].get() : nullptr;
  }
  bool restrict_a_mode() const { return !by_mode_.empty(); }
  bool tie_modes() const { return tied_; }
  bool any() const { return restrict_a_mode() || tie_modes(); }

  /// Projects each mode onto its own set.
  void project(Factors<T>& model) const;
  /// Ones and zeros, stacked like the model: the entries that a step along `descent` may move.
  Mat<T> movable(const Factors<T>& model, const Factors<T>& descent) const;
  /// If the modes are tied, gives each the mean of them all.
  void average_tied(Factors<T>& step) const;
  /// If the modes are tied, gives each the factor of this one.
  void copy_to_tied(Factors<T>& model, int mode) const;

  /// Turns random factors into a random model that satisfies the constraints.
  void make_start(Factors<T>& model) const;
  /// A model that satisfies the constraints, and is near a free one term by term.
  Factors<T> impose(Team& team, const Data<T>& data, Factors<T> model) const;

 private:
  void choose_signs(Factors<T>& model) const;

  std::vector<std::shared_ptr<const Constraint<T>>> by_mode_;
  bool tied_ = false;
};

extern template class Constraints<double>;
extern template class Constraints<Complex>;

}  // namespace jennrich::cp
