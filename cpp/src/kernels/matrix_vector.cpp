#include <Eigen/Core>

#include "kernels/from_eigen.hpp"

namespace jennrich::JENNRICH_VARIANT {
namespace {

template <int Order, class T>
void add_product(const Strided<const T>& a, Index outer_stride, const T* x, T* y, T scale) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Order>;
  using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
  const Eigen::Map<const Matrix, Eigen::Unaligned, Eigen::OuterStride<>> matrix(
      a.data, a.rows, a.cols, Eigen::OuterStride<>(outer_stride));
  Eigen::Map<Vector>(y, a.rows).noalias() += scale * matrix * Eigen::Map<const Vector>(x, a.cols);
}

}  // namespace

template <class T>
void add_matrix_vector(const Strided<const T>& a, const T* x, T* y, T scale) {
  if (a.col_stride == 1) return add_product<Eigen::RowMajor>(a, a.row_stride, x, y, scale);
  add_product<Eigen::ColMajor>(a, a.col_stride, x, y, scale);
}

template void add_matrix_vector(const Strided<const float>&, const float*, float*, float);
template void add_matrix_vector(const Strided<const double>&, const double*, double*, double);

}  // namespace jennrich::JENNRICH_VARIANT
