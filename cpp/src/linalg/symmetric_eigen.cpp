// Compiled for the baseline and for AVX2, where it is twice as fast. Each copy has its own Eigen namespace.
#include <Eigen/Eigenvalues>

namespace jennrich::JENNRICH_VARIANT {

bool symmetric_eigen(const double* matrix, std::ptrdiff_t size, double* values, double* vectors) {
  using Square = Eigen::MatrixXd;
  const Eigen::SelfAdjointEigenSolver<Square> solver(Eigen::Map<const Square>(matrix, size, size));
  Eigen::Map<Eigen::VectorXd>(values, size) = solver.eigenvalues().reverse();
  Eigen::Map<Square>(vectors, size, size) = solver.eigenvectors().rowwise().reverse();
  return solver.info() == Eigen::Success;
}

}  // namespace jennrich::JENNRICH_VARIANT
