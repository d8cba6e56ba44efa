#include <Eigen/Eigenvalues>

#include "kernels/kernels.hpp"
#include "linalg/abandonable.hpp"
#include "linalg/solvers.hpp"

namespace jennrich {
namespace {

// Each is false if the iteration did not converge.
bool solve(const Mat<double>& matrix, Eigensystem<double, double>& result) {
  return kernel_set().symmetric_eigen(matrix.data(), matrix.rows(), result.values.data(),
                                      result.vectors.data());
}

bool solve(const Mat<Complex>& matrix, Eigensystem<double, Complex>& result) {
  const Eigen::SelfAdjointEigenSolver<Mat<Complex>> solver(matrix);
  result.values = solver.eigenvalues().reverse();
  result.vectors = solver.eigenvectors().rowwise().reverse();
  return solver.info() == Eigen::Success;
}

template <class T>
Eigensystem<double, T> eigensystem_of(const Mat<T>& matrix) {
  const Index size = matrix.rows();
  Eigensystem<double, T> result{Col<double>(size), Mat<T>(size, size)};
  if (size == 0 || solve(matrix, result)) return result;
  if (matrix.allFinite()) throw std::runtime_error("the symmetric eigensolver did not converge");
  result.values.setConstant(NAN);
  result.vectors.setConstant(NAN);
  return result;
}

}  // namespace

template <class T>
Eigensystem<double, T> hermitian_eigen(const Mat<T>& matrix) {
  return abandonable(9 * cubic_cost(matrix), eigensystem_of<T>, matrix);
}

template Eigensystem<double, double> hermitian_eigen(const Mat<double>&);
template Eigensystem<double, Complex> hermitian_eigen(const Mat<Complex>&);

}  // namespace jennrich
