#pragma once

#include "tensor/fibres.hpp"

namespace jennrich {

/// J'J + damping * D for the Jacobian J of a CP model's observed entries, with D near J'J's diagonal. It is
/// never formed: a product costs a few r x r matrix products, and a walk over the missing entries.
template <class T>
class NormalMatrix {
 public:
  NormalMatrix(Team& team, const Fibres<T>& tensor, const Factors<T>& model, double damping);

  void apply(const Mat<T>& direction, Mat<T>& out);
  /// As if every entry were observed.
  void apply_without_gaps(const Mat<T>& direction, Mat<T>& out);
  /// Applies the inverse of the three diagonal blocks, which is what a sweep of alternating least squares
  /// does.
  void precondition(const Mat<T>& direction, Mat<T>& out) const;
  /// The damping's part of direction' * this * direction.
  double damping_energy(const Mat<T>& direction) const;

 private:
  template <class M>
  auto part(M& stacked, int mode) const {
    return stacked.middleRows(model_.offset(mode), model_.shape[mode]);
  }
  template <int Width>
  void subtract_missing(const Mat<T>& direction, Mat<T>& out) const;

  Team& team_;
  const Fibres<T>& tensor_;
  const Factors<T>& model_;
  std::array<Mat<T>, 3> grams_, blocks_, inverses_, overlaps_;
  std::array<Col<double>, 3> ridges_;
  Mat<T> coupling_;
};

}  // namespace jennrich
