// Dense three-way storage, read a block of fibres at a time so that it is never copied whole.
#pragma once

#include <variant>

#include "cp/factors.hpp"
#include "linalg/mode_product.hpp"

namespace jennrich::cp {

/// The views that can be read as T.
template <class T>
using DenseView = std::conditional_t<kIsComplex<T>, std::variant<TensorView<T>>,
                                     std::variant<TensorView<double>, TensorView<float>>>;

/// The most fibres that are read at once.
inline constexpr Index kMostFibres = 240;

/// Calls body(i, j, at, length) on fibres [first, first + count), in runs that share their i. A run starts at
/// fibre (i, j), which is number first + at.
template <class Body>
void for_each_run(Index n_middle, Index first, Index count, Body body) {
  Index at = 0;
  while (at < count) {
    const Index i = (first + at) / n_middle;
    const Index j = (first + at) % n_middle;
    const Index length = std::min(n_middle - j, count - at);
    body(i, j, at, length);
    at += length;
  }
}

/// The rows of the first two factors' Khatri-Rao product, for fibres [first, first + count).
template <class T>
void khatri_rao_rows(const Factors<T>& factors, Index first, Index count, Mat<T>& rows) {
  const auto a = factors[0];
  const auto b = factors[1];
  for_each_run(b.rows(), first, count, [&](Index i, Index j, Index at, Index length) {
    for (Index r = 0; r < a.cols(); ++r)
      rows.col(r).segment(at, length) = a(i, r) * b.col(r).segment(j, length);
  });
}

/// The fibres along a tensor's last mode, times a scale. Fibre (i, j) is number i * shape()[1] + j.
template <class T>
class Fibres {
 public:
  explicit Fibres(const DenseView<T>& view, double scale = 1)
      : view_(view), shape_(std::visit([](const auto& any) { return any.shape; }, view)), scale_(scale) {}

  const std::array<Index, 3>& shape() const { return shape_; }
  std::array<Index, 3> strides() const {
    return std::visit([](const auto& view) { return view.strides; }, view_);
  }
  Index count() const { return shape_[0] * shape_[1]; }
  Index length() const { return shape_[2]; }
  double scale() const { return scale_; }

  Fibres scaled(double factor) const { return Fibres(view_, scale_ * factor); }
  Fibres turned(const Permutation& modes) const {
    return std::visit([&](const auto& view) { return Fibres(permuted(view, modes), scale_); }, view_);
  }

  /// The order of modes that puts `last` at the end, and reads the other two as they lie in memory.
  Permutation order_ending_in(int last) const {
    const auto steps = strides();
    const auto others = other_modes(last);
    if (std::abs(steps[others[0]]) < std::abs(steps[others[1]])) return {others[1], others[0], last};
    return {others[0], others[1], last};
  }

  /// Writes fibres [first, first + n) as rows, up to kMostFibres of them.
  void load(Index first, Index n, T* rows) const {
    std::visit([&](const auto& view) { load_from(view, first, n, rows); }, view_);
  }

 private:
  template <class Stored>
  void load_from(const TensorView<Stored>& view, Index first, Index n, T* rows) const {
    const Index size = length();
    const Index down = view.strides[1];
    const Index along = view.strides[2];
    const double scale = scale_;
    for_each_run(shape_[1], first, n, [&](Index i, Index j, Index at, Index run) {
      const Stored* from = &view(i, j, 0);
      T* to = rows + at * size;
      if constexpr (kIsComplex<T>) {
        for (Index f = 0; f < run; ++f) {
          for (Index k = 0; k < size; ++k) to[f * size + k] = scale * from[f * down + k * along];
        }
      } else {
        static constexpr double kOrigin[kMostFibres] = {};
        load_transposed<T>({from, size, run, along, down}, kOrigin, scale, to, size);
      }
    });
  }

  DenseView<T> view_;
  std::array<Index, 3> shape_;
  double scale_;
};

}  // namespace jennrich::cp
