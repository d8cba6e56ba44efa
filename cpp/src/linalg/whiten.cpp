#include "linalg/whiten.hpp"

#include "jennrich/exceptions.hpp"
#include "linalg/matrix.hpp"
#include "linalg/rounding.hpp"

namespace jennrich {

Whitening whitening_from(Eigenpairs pairs) {
  const Index rank = pairs.values.size();
  const Eigen::Map<const Col<double>> values(pairs.values.data(), rank);
  const Index positive = (values.array() > std::max(kRoundoff * values[0], 0.0)).count();
  if (positive < rank) {
    throw RankDeficient("whitening to rank " + std::to_string(rank) +
                        " needs as many positive eigenvalues, but the matrix has " +
                        std::to_string(positive) + "; lower the rank");
  }
  const auto vectors = as_eigen(pairs.vectors);
  const Col<double> roots = values.cwiseSqrt();
  return {to_matrix(vectors * roots.cwiseInverse().asDiagonal()), to_matrix(vectors * roots.asDiagonal()),
          std::move(pairs.values), pairs.converged};
}

Whitening whiten(MatrixView<double> matrix, Index rank, const EigenOptions& options) {
  return whitening_from(leading_eigenpairs(matrix, rank, options));
}

Whitening whiten(const SymmetricOperator& matrix, Index rank, const EigenOptions& options) {
  return whitening_from(leading_eigenpairs(matrix, rank, options));
}

}  // namespace jennrich
