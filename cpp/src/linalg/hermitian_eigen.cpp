#include <Eigen/Eigenvalues>

#include "linalg/solvers.hpp"

namespace jennrich {

template <class T>
Eigensystem<double, T> hermitian_eigen(const Mat<T>& matrix) {
  if (matrix.size() == 0) return {};
  const Eigen::SelfAdjointEigenSolver<Mat<T>> solver(matrix);
  return {solver.eigenvalues().reverse(), solver.eigenvectors().rowwise().reverse()};
}

template Eigensystem<double, double> hermitian_eigen(const Mat<double>&);
template Eigensystem<double, Complex> hermitian_eigen(const Mat<Complex>&);

}  // namespace jennrich
