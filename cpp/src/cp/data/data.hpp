// All that the engine knows of a tensor. A new kind of storage is one more subclass of Data.
#pragma once

#include <memory>
#include <optional>

#include "cp/data/frame.hpp"
#include "cp/data/tucker.hpp"
#include "linalg/solvers.hpp"

namespace jennrich::cp {

/// Of the observed entries minus a model's.
template <class T>
struct Residual {
  double squared_norm = 0;
  /// For each mode, the unfolded residual times the Khatri-Rao product of a probe's other factors,
  /// conjugated. With the model as the probe, it is the direction of steepest descent.
  Factors<T> mttkrp;
};

/// The missing entries of a tensor.
template <class T>
class Gaps {
 public:
  virtual ~Gaps() = default;

  virtual Index count() const = 0;
  /// The fraction of each slice that is observed, stacked like the rows of Factors.
  virtual const Col<double>& observed_fractions() const = 0;
  /// The squared norm of each term over the missing entries.
  virtual Col<double> squared_norms(const Factors<T>& model) const = 0;
  /// Subtracts J'J * direction from `image`, for the Jacobian J of the model's missing entries.
  virtual void subtract_normal_product(Team& team, const Factors<T>& model, const Mat<T>& direction,
                                       Mat<T>& image) const = 0;
};

template <class T>
struct Shortened;

/// A tensor of any order. Where a call takes a `fill`, that model stands in for the missing entries; one of
/// rank zero makes them zero.
template <class T>
class Data {
 public:
  virtual ~Data() = default;

  const Shape& shape() const { return shape_; }
  int order() const { return static_cast<int>(shape_.size()); }
  /// Over the observed entries.
  double squared_norm() const { return squared_norm_; }

  /// Null if every entry is observed.
  virtual const Gaps<T>* gaps() const { return nullptr; }
  Index n_missing() const { return gaps() ? gaps()->count() : 0; }
  double n_observed() const { return n_entries(shape_) - n_missing(); }

  /// One pass. Either argument may have rank zero, and they may be the same object.
  virtual Residual<T> residual(Team& team, const Factors<T>& model, const Factors<T>& probe) const = 0;

  double squared_error(Team& team, const Factors<T>& model) const {
    return residual(team, model, Factors<T>(shape_, 0)).squared_norm;
  }

  /// Of the tensor itself.
  Factors<T> mttkrp(Team& team, const Factors<T>& probe) const {
    return residual(team, Factors<T>(shape_, 0), probe).mttkrp;
  }

  /// The residual's most positive entry, as a term. Zero if none is positive.
  virtual Factors<T> highest_residual(const Factors<T>& model) const = 0;

  /// Up to `width` leading left singular vectors of a mode's unfolding, and the squared singular values.
  /// Missing entries count as zero.
  virtual Eigensystem<double, T> leading_subspace(Team& team, int mode, Index width,
                                                  Random& random) const = 0;

  /// The tensor with the adjoint of a map applied along each mode, laid out as a Tucker core is.
  virtual Tensor<T> multilinear_product(Team& team, const std::vector<Mat<T>>& maps,
                                        const Factors<T>& fill) const = 0;

  /// A truncated higher-order SVD, with about `width` directions a mode.
  virtual Tucker<T> compress(Team& team, Index width, const Factors<T>& fill, Random& random) const = 0;

  /// The tensor with one mode cut to `width` directions, if the gaps allow that with no fill.
  virtual std::optional<Shortened<T>> shorten(Team&, Index /*width*/, Random&) const { return std::nullopt; }

 protected:
  Data(Shape shape, double squared_norm) : shape_(std::move(shape)), squared_norm_(squared_norm) {}

 private:
  Shape shape_;
  double squared_norm_;
};

/// A tensor projected onto a basis along one mode. It keeps its gaps.
template <class T>
struct Shortened {
  Tensor<T> values;  ///< What `data` reads.
  std::unique_ptr<Data<T>> data;
  Frame frame;  ///< From the original to `data`.
  int mode;     ///< Of the original.
  Mat<T> basis;

  /// From a model of `data` to one of the original.
  Factors<T> expand(const Factors<T>& small, const Data<T>& original) const {
    Factors<T> large(original.shape(), small.rank());
    for (int own = 0; own < small.order(); ++own) {
      if (frame.modes[own] == mode) {
        large[mode] = product(nullptr, basis, small[own]);
      } else {
        large[frame.modes[own]] = small[own];
      }
    }
    large.scale_by(1 / frame.scale);
    return large;
  }

  /// The fraction of the original's squared norm that lies outside the basis.
  double lost_fraction(const Data<T>& original) const {
    const double kept = data->squared_norm() / (frame.scale * frame.scale);
    return std::max(1 - kept / original.squared_norm(), 0.0);
  }
};

}  // namespace jennrich::cp
