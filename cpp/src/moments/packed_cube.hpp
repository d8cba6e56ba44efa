#pragma once

#include "jennrich/array.hpp"
#include "kernels/kernels.hpp"
#include "runtime/buffer.hpp"

namespace jennrich {

/// The distinct entries of a symmetric tensor, in the order that `Kernels::add_triples` writes them.
///
/// Where index 0 stands for the constant 1, the sums of cubes of (1, y) hold every lower order too: the total
/// weight at (0, 0, 0), first sums at (0, 0, l) and second sums at (0, j, l).
class PackedCube {
 public:
  using Shape = Index;

  static double entry_count(double size) { return size * (size + 1) * (size + 2) / 6; }

  explicit PackedCube(Index size) : size_(size), entries_(static_cast<Index>(entry_count(1.0 * size))) {}

  Index size() const { return size_; }
  Buffer<double>& entries() { return entries_; }
  const Buffer<double>& entries() const { return entries_; }
  /// The sum of y[feature].
  double first_sum(Index feature) const { return entries_[feature + 1]; }
  /// How many features adding a panel reads again and again.
  Index reread_features() const { return size_ - 1; }

  /// Adds the sum over the panels' rows of a[i] b[j] c[l] to each entry i <= j <= l.
  template <class T>
  void add_triples(PanelView<const T> a, PanelView<const T> b, PanelView<const T> c);

  /// Turns the sums for (1, y) into those for (1, y + shift). `shift` has size() - 1 entries.
  void shift(const double* shift);

  /// The entries from index `first` on, times `scale`.
  Tensor<double> dense(Index first, double scale) const;
  /// The entries (0, j, l) for j, l > 0, times `scale`.
  Matrix<double> second_sums(double scale) const;

 private:
  /// Where the block of middle index j begins.
  Index block(Index j) const { return size_ * j * (j + 1) / 2 - (j - 1) * j * (j + 1) / 3; }

  Index size_;
  Buffer<double> entries_;
};

}  // namespace jennrich
