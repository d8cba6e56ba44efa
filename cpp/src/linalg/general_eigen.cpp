#include <Eigen/Eigenvalues>

#include "linalg/solvers.hpp"

namespace jennrich {

Eigensystem<Complex, double> general_eigen(const Mat<double>& matrix) {
  const Eigen::EigenSolver<Mat<double>> solver(matrix);
  if (solver.info() != Eigen::Success) return {};
  return {solver.eigenvalues(), solver.pseudoEigenvectors()};
}

Eigensystem<Complex, Complex> general_eigen(const Mat<Complex>& matrix) {
  const Eigen::ComplexEigenSolver<Mat<Complex>> solver(matrix);
  if (solver.info() != Eigen::Success) return {};
  return {solver.eigenvalues(), solver.eigenvectors()};
}

}  // namespace jennrich
