// The hot loops. variant.cpp compiles them once for each instruction set, and `kernels()` picks one.
//
// Code that variant.cpp includes must call nothing inline from outside its own namespace, the standard
// library included: the linker would keep one copy, perhaps the AVX-512 one, for every caller. So the types
// here are bare data.
#pragma once

#include <cstddef>
#include <cstdint>

namespace jennrich {

using Index = std::ptrdiff_t;

/// Lengths that kernels walk without a tail are multiples of this: the floats in the widest vector.
inline constexpr Index kPadding = 16;

template <class T>
struct Strided {
  T* data;
  Index rows, cols, row_stride, col_stride;
};

/// A block of observations, transposed: feature f of observation n is data[f * stride + n]. Vectors run
/// across observations, so no width wastes lanes. `length` is a multiple of kPadding.
template <class T>
struct PanelView {
  T* data;
  Index features, length, stride;
};

/// Two features of one panel.
struct FeaturePair {
  std::int32_t first, second;
};

template <class T>
struct Kernels {
  /// c = scale * a b, added to c if `add`.
  void (*multiply)(const Strided<const T>& a, const Strided<const T>& b, const Strided<T>& c, T scale,
                   bool add);
  /// Row-major sums[i, j] += a[i] . b[j]. With `upper`, entries below the diagonal may be skipped.
  void (*add_pairs)(PanelView<const T> a, PanelView<const T> b, bool upper, double* sums);
  /// sums[i <= j <= l] += sum of a[i] b[j] c[l]: for each j in turn, a row-major block over (i, l).
  /// Only `first` <= j < `end` are done, and `sums` is the block of the first.
  void (*add_triples)(PanelView<const T> a, PanelView<const T> b, PanelView<const T> c, Index first,
                      Index end, double* sums);
  /// Row-major sums[p, l] += sum of a[pairs[p].first] a[pairs[p].second] c[l], for p < n_pairs.
  void (*add_listed_triples)(PanelView<const T> a, const FeaturePair* pairs, Index n_pairs,
                             PanelView<const T> c, double* sums);
  /// panel[f, n] = (rows[n, f] - origin[f]) * scale, subtracted in double precision.
  void (*load_doubles)(Strided<const double> rows, const double* origin, double scale, T* panel,
                       Index stride);
  void (*load_floats)(Strided<const float> rows, const double* origin, double scale, T* panel, Index stride);
  /// out[f, n] = panel[f, n] * weights[n].
  void (*weigh)(PanelView<const T> panel, const T* weights, T* out);
  /// out[n] = the squared norm of observation n.
  void (*squared_norms)(PanelView<const T> panel, T* out);
  /// Lowers lowest[f] and raises highest[f] to hold each value of feature f that is not NaN.
  void (*widen_ranges)(PanelView<const T> panel, T* lowest, T* highest);
  /// NaN or infinity if any value is.
  T (*sum_of_squares)(const T* values, Index count);

  /// out[j, n] = weights[n] * exp(scores[j, n] - log_sums[n]), where log_sums[n] is the log of the sum over j
  /// of exp(scores[j, n]). `out` may be the scores.
  void (*softmax)(PanelView<const T> scores, const T* weights, T* out, T* log_sums);
  /// sums[j] += a[j] . b[j].
  void (*add_row_dots)(PanelView<const T> a, PanelView<const T> b, double* sums);
  /// Each observation's highest feature, and its lead over the runner-up.
  void (*arg_max)(PanelView<const T> scores, std::int32_t* labels, T* margins);
};

struct TopicKernels;  // in topic_kernels.hpp

/// From the lower triangle of a column-major matrix, in descending order.
using SymmetricEigen = bool(const double* matrix, Index size, double* values, double* vectors);

struct FamilyKernelSet;
struct ShortlistKernels;

struct KernelSet {
  const char* name;
  Kernels<double> doubles;
  Kernels<float> floats;
  const TopicKernels* topics;
  SymmetricEigen* symmetric_eigen;
  const FamilyKernelSet* families;
  const ShortlistKernels* shortlists;
};

const KernelSet& kernel_set();

template <class T>
const Kernels<T>& kernels();

template <class T, class... Rest>
void load_transposed(Strided<const double> rows, Rest... rest) {
  kernels<T>().load_doubles(rows, rest...);
}

template <class T, class... Rest>
void load_transposed(Strided<const float> rows, Rest... rest) {
  kernels<T>().load_floats(rows, rest...);
}

}  // namespace jennrich
