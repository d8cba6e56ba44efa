#include <Eigen/Eigenvalues>

#include "kernels/kernels.hpp"
#include "linalg/solvers.hpp"

namespace jennrich {

template <>
Eigensystem<double, double> hermitian_eigen(const Mat<double>& matrix) {
  const Index size = matrix.rows();
  Eigensystem<double, double> result{Col<double>(size), Mat<double>(size, size)};
  if (size > 0)
    kernel_set().symmetric_eigen(matrix.data(), size, result.values.data(), result.vectors.data());
  return result;
}

template <>
Eigensystem<double, Complex> hermitian_eigen(const Mat<Complex>& matrix) {
  if (matrix.size() == 0) return {};
  const Eigen::SelfAdjointEigenSolver<Mat<Complex>> solver(matrix);
  return {solver.eigenvalues().reverse(), solver.eigenvectors().rowwise().reverse()};
}

}  // namespace jennrich
