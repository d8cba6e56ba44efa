// Matrix products on the dispatched kernels. Eigen's own are compiled for the baseline only.
#pragma once

#include "kernels/kernels.hpp"
#include "linalg/matrix.hpp"
#include "runtime/team.hpp"

namespace jennrich {

/// A factor of a product: a view or any Eigen matrix, block or transpose, perhaps conjugated.
template <class T>
struct Operand {
  using Scalar = T;

  Strided<const T> values;
  bool conjugated = false;

  Operand(MatrixView<T> view)
      : values{view.data, view.shape[0], view.shape[1], view.strides[0], view.strides[1]} {}
  template <class Derived>
  Operand(const Eigen::MatrixBase<Derived>& matrix) : Operand(view_of(matrix.derived())) {}
};
template <class Derived>
Operand(const Eigen::MatrixBase<Derived>&) -> Operand<typename Derived::Scalar>;

template <class M>
auto conjugate(const M& matrix) {
  Operand operand(matrix);
  operand.conjugated = !operand.conjugated;
  return operand;
}

template <class Derived>
auto adjoint(const Eigen::MatrixBase<Derived>& matrix) {
  return conjugate(matrix.transpose());
}

enum class Update { kAssign, kAdd, kSubtract };

/// Threads help if there is a team and the product is large.
template <class T>
void multiply_into(Team* team, const Operand<T>& a, const Operand<T>& b, const Strided<T>& c, Update update);

template <class A, class B, class C>
void multiply(Team* team, const A& a, const B& b, C&& c, Update update = Update::kAssign) {
  using T = typename std::decay_t<C>::Scalar;
  multiply_into<T>(team, a, b, {c.data(), c.rows(), c.cols(), c.rowStride(), c.colStride()}, update);
}

template <class A, class B>
auto product(Team* team, const A& a, const B& b) {
  const Operand left(a);
  const Operand right(b);
  Mat<typename decltype(left)::Scalar> result(left.values.rows, right.values.cols);
  multiply(team, left, right, result);
  return result;
}

/// The sum of squared magnitudes of contiguous values.
template <class T>
double sum_of_squares(const T* values, Index count) {
  return kernels<double>().sum_of_squares(reinterpret_cast<const double*>(values),
                                          count * (kIsComplex<T> ? 2 : 1));
}

}  // namespace jennrich
