// Eigen's matrices, and the bridges between them and the public arrays.
#pragma once

#include <Eigen/Core>
#include <type_traits>

#include "jennrich/array.hpp"
#include "runtime/errors.hpp"
#include "runtime/random.hpp"

namespace jennrich {

template <class T>
using Mat = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
template <class T>
using RowMat = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using Col = Eigen::Matrix<T, Eigen::Dynamic, 1>;

template <class T>
inline constexpr bool kIsComplex = std::is_same_v<T, Complex>;

template <class T>
Eigen::Map<RowMat<T>> as_eigen(Matrix<T>& matrix) {
  return {matrix.data(), matrix.shape()[0], matrix.shape()[1]};
}

template <class T>
Mat<T> to_eigen(MatrixView<T> view) {
  return Mat<T>::NullaryExpr(view.shape[0], view.shape[1], [&](Index i, Index j) { return view(i, j); });
}

template <class Derived>
auto to_matrix(const Eigen::MatrixBase<Derived>& matrix) {
  Matrix<typename Derived::Scalar> result({matrix.rows(), matrix.cols()});
  as_eigen(result) = matrix;
  return result;
}

inline Vector<double> to_vector(const Col<double>& values) {
  Vector<double> result({values.size()});
  std::copy_n(values.data(), values.size(), result.data());
  return result;
}

template <class Derived>
auto view_of(const Derived& matrix) {
  return MatrixView<typename Derived::Scalar>(matrix.data(), {matrix.rows(), matrix.cols()},
                                              {matrix.rowStride(), matrix.colStride()});
}

template <class T>
Mat<T> random_matrix(Index rows, Index cols, Random& random) {
  Mat<T> result(rows, cols);
  auto* parts = reinterpret_cast<double*>(result.data());
  for (Index i = 0; i < result.size() * (kIsComplex<T> ? 2 : 1); ++i) parts[i] = random.centred();
  return result;
}

/// The real part of the inner product of two matrices.
template <class T>
double inner(const Mat<T>& a, const Mat<T>& b) {
  const Index count = a.size() * (kIsComplex<T> ? 2 : 1);
  using Flat = Eigen::Map<const Col<double>>;
  return Flat(reinterpret_cast<const double*>(a.data()), count)
      .dot(Flat(reinterpret_cast<const double*>(b.data()), count));
}

/// For picking rows or columns. Eigen would copy the vector itself with every expression.
inline auto picks(const std::vector<Index>& indices) {
  return Eigen::Map<const Eigen::ArrayX<Index>>(indices.data(), static_cast<Index>(indices.size()));
}

/// Indices that put `values` in descending order, keeping ties as they are.
Eigen::ArrayX<Index> descending_order(const Col<double>& values);

/// The unit number by which a column's largest entry differs from being real and positive.
template <class Derived>
auto leading_phase(const Eigen::MatrixBase<Derived>& column) {
  using T = typename Derived::Scalar;
  Index at = 0;
  const double largest = std::sqrt(column.cwiseAbs2().maxCoeff(&at));
  return largest > 0 ? T(column(at) / largest) : T(1);
}

}  // namespace jennrich
