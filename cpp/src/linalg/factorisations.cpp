#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <Eigen/QR>

#include "linalg/abandonable.hpp"
#include "linalg/multiply.hpp"
#include "linalg/rounding.hpp"
#include "linalg/solvers.hpp"

namespace jennrich {
namespace {

template <class T>
Mat<T> inverse_by_lu(const Mat<T>& matrix) {
  return matrix.partialPivLu().inverse();
}

template <class T>
Mat<T> inverse_by_cholesky(Mat<T> gram) {
  const Index size = gram.rows();
  // An empty column gets a unit pivot. Its right-hand side is zero, and so then is its solution.
  const Col<double> diagonal =
      gram.diagonal().real().unaryExpr([](double x) { return x > kTiny / kEpsilon ? x : 1.0; });
  // The ridge starts as a few roundings of the diagonal, and gains two digits with each failure.
  for (double ridge = 5 * kEpsilon; ridge < 1; ridge *= 100) {
    gram.diagonal() = (diagonal * (1 + ridge)).template cast<T>();
    const Eigen::LLT<Mat<T>> cholesky(gram);
    if (cholesky.info() != Eigen::Success) continue;
    Mat<T> root = Mat<T>::Identity(size, size);
    cholesky.matrixL().solveInPlace(root);
    return product(nullptr, adjoint(root), root);
  }
  return diagonal.cwiseInverse().template cast<T>().asDiagonal();
}

template <class T>
Mat<T> basis_by_qr(const Mat<T>& matrix) {
  Mat<T> basis = Mat<T>::Identity(matrix.rows(), matrix.cols());
  basis.applyOnTheLeft(matrix.householderQr().householderQ());
  return basis;
}

}  // namespace

template <class T>
Mat<T> inverse(const Mat<T>& matrix) {
  return abandonable(3 * cubic_cost(matrix), inverse_by_lu<T>, matrix);
}

template <class T>
Mat<T> inverse_of_gram(Mat<T> gram) {
  const double flops = 3 * cubic_cost(gram);
  return abandonable(flops, inverse_by_cholesky<T>, std::move(gram));
}

template <class T>
Mat<T> orthonormal_basis(const Mat<T>& matrix) {
  return abandonable(6 * cubic_cost(matrix), basis_by_qr<T>, matrix);
}

template Mat<double> inverse(const Mat<double>&);
template Mat<Complex> inverse(const Mat<Complex>&);
template Mat<double> inverse_of_gram(Mat<double>);
template Mat<Complex> inverse_of_gram(Mat<Complex>);
template Mat<double> orthonormal_basis(const Mat<double>&);
template Mat<Complex> orthonormal_basis(const Mat<Complex>&);

}  // namespace jennrich
