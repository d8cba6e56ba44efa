#pragma once

#include <vector>

#include "moments/panel.hpp"

namespace jennrich {

/// The sums of w (1, y1) x (1, y2) x (1, y3), for coordinates y that are three views end to end.
///
/// Along each axis index 0 stands for the constant 1, so the lower orders lie on the faces and edges. The
/// entries are row-major, except that the last of the widest views has its axis moved to the end.
class CrossCube {
 public:
  /// The views' widths.
  using Shape = std::array<Index, 3>;

  static double entry_count(const Shape& widths) {
    return (widths[0] + 1.0) * (widths[1] + 1.0) * (widths[2] + 1.0);
  }

  explicit CrossCube(const Shape& widths);

  Buffer<double>& entries() { return entries_; }
  const Buffer<double>& entries() const { return entries_; }
  /// The sum of y[feature].
  double first_sum(Index feature) const;
  /// How many features adding a panel reads again and again.
  Index reread_features() const { return widths_[inner_]; }

  /// Adds a panel of y. All three panels have one capacity, and `scratch` is as wide as `rows`.
  void add_rows(const Panel<double>& rows, const Panel<double>& weights, Panel<double>& scratch);

  /// Turns the sums for y into those for y + shift.
  void shift(const double* shift);

  /// The sums of y1 x y2 x y3, times `scale`.
  Tensor<double> third_sums(double scale) const;
  /// The sums of ya x yb, times `scale`.
  Matrix<double> second_sums(int a, int b, double scale) const;

 private:
  Shape widths_;
  Shape first_feature_;
  Shape strides_;
  /// The view whose axis is last.
  int inner_;
  /// For each fibre along that axis, the other two views' features in a panel with its constant.
  std::vector<FeaturePair> fibres_;
  Buffer<double> entries_;
};

}  // namespace jennrich
