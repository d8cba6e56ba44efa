#include "moments/packed_cube.hpp"

#include "runtime/checkpoint.hpp"
#include "runtime/errors.hpp"

namespace jennrich {
namespace {

// The middle indices between two checkpoints. A cube of no more than this has none, and needs none.
constexpr Index kSlab = 32;

}  // namespace

template <class T>
void PackedCube::add_triples(PanelView<const T> a, PanelView<const T> b, PanelView<const T> c) {
  for (Index first = 0; first < size_; first += kSlab) {
    if (first > 0) checkpoint();
    kernels<T>().add_triples(a, b, c, first, std::min(first + kSlab, size_), entries_.data() + block(first));
  }
}

template void PackedCube::add_triples(PanelView<const float>, PanelView<const float>, PanelView<const float>);
template void PackedCube::add_triples(PanelView<const double>, PanelView<const double>,
                                      PanelView<const double>);

void PackedCube::shift(const double* shift) {
  double* const first = entries_.data();
  // Each order is shifted with the lower ones as they were, so the highest goes first.
  const auto second = [&](Index j) { return first + block(j) - j; };
  for (Index j = 1; j < size_; ++j) {
    if (j % kSlab == 0) checkpoint();
    const double dj = shift[j - 1];
    const double* with_j = second(j);
    for (Index i = 1; i <= j; ++i) {
      const double di = shift[i - 1];
      const double* with_i = second(i);
      const double pair = with_i[j] + di * first[j] + dj * first[i] + di * dj * first[0];
      double* third = second(j) + i * (size_ - j);
      for (Index l = j; l < size_; ++l) {
        third[l] += shift[l - 1] * pair + di * with_j[l] + dj * with_i[l] + di * dj * first[l];
      }
    }
  }
  for (Index j = 1; j < size_; ++j) {
    const double moved = first[j] + shift[j - 1] * first[0];
    for (Index l = j; l < size_; ++l) second(j)[l] += shift[l - 1] * moved + shift[j - 1] * first[l];
  }
  for (Index l = 1; l < size_; ++l) first[l] += shift[l - 1] * first[0];
}

Tensor<double> PackedCube::dense(Index first, double scale) const {
  const Index n = size_ - first;
  require_memory(8.0 * n * n * n, "the dense third moment");
  Tensor<double> result({n, n, n});
  // Every fibre (i, j, :) with i <= j is gathered once and copied to (j, i, :), so writes stay contiguous.
  for (Index i = first; i < size_; ++i) {
    for (Index j = i; j < size_; ++j) {
      if (j % kSlab == 0) checkpoint();
      double* fibre = &result(i - first, j - first, 0);
      const double* with_middle_i = entries_.data() + block(i) + (j - i);
      const double* with_middle_j = entries_.data() + block(j) + i * (size_ - j);
      for (Index l = first; l < i; ++l) fibre[l - first] = scale * with_middle_i[l * (size_ - i)];
      for (Index l = i; l < j; ++l) fibre[l - first] = scale * entries_[block(l) + i * (size_ - l) + (j - l)];
      for (Index l = j; l < size_; ++l) fibre[l - first] = scale * with_middle_j[l - j];
      if (i < j) std::copy_n(fibre, n, &result(j - first, i - first, 0));
    }
  }
  return result;
}

Matrix<double> PackedCube::second_sums(double scale) const {
  Matrix<double> result({size_ - 1, size_ - 1});
  for (Index j = 1; j < size_; ++j) {
    for (Index l = j; l < size_; ++l)
      result(j - 1, l - 1) = result(l - 1, j - 1) = scale * entries_[block(j) + l - j];
  }
  return result;
}

}  // namespace jennrich
