#include <Eigen/Eigenvalues>

#include "linalg/abandonable.hpp"
#include "linalg/solvers.hpp"

namespace jennrich {
namespace {

// The flops of the QR algorithm with vectors, for each unit of the size cubed.
constexpr double kSchurCost = 25;

Eigensystem<Complex, double> solve_real(const Mat<double>& matrix) {
  const Eigen::EigenSolver<Mat<double>> solver(matrix);
  if (solver.info() != Eigen::Success) return {};
  return {solver.eigenvalues(), solver.pseudoEigenvectors()};
}

Eigensystem<Complex, Complex> solve_complex(const Mat<Complex>& matrix) {
  const Eigen::ComplexEigenSolver<Mat<Complex>> solver(matrix);
  if (solver.info() != Eigen::Success) return {};
  return {solver.eigenvalues(), solver.eigenvectors()};
}

}  // namespace

Eigensystem<Complex, double> general_eigen(const Mat<double>& matrix) {
  return abandonable(kSchurCost * cubic_cost(matrix), solve_real, matrix);
}

Eigensystem<Complex, Complex> general_eigen(const Mat<Complex>& matrix) {
  return abandonable(kSchurCost * cubic_cost(matrix), solve_complex, matrix);
}

}  // namespace jennrich
