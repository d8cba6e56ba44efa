// The kernels that are Eigen's. They are compiled for the baseline and for AVX2, each in its own Eigen
// namespace.
#pragma once

#include "kernels/kernels.hpp"

// They are bound by memory or by latency, so AVX-512 borrows AVX2's.
#if defined(__AVX512F__)
#define JENNRICH_EIGEN_VARIANT avx2
#else
#define JENNRICH_EIGEN_VARIANT JENNRICH_VARIANT
#endif

namespace jennrich::JENNRICH_EIGEN_VARIANT {

/// y += scale * a x. The vectors are contiguous, and so are the rows or the columns of `a`.
template <class T>
void add_matrix_vector(const Strided<const T>& a, const T* x, T* y, T scale);

SymmetricEigen symmetric_eigen;

}  // namespace jennrich::JENNRICH_EIGEN_VARIANT
