#include "families/covariance.hpp"

#include "linalg/multiply.hpp"
#include "linalg/rounding.hpp"

namespace jennrich {

// Cholesky's factorisation by bordering, which gives the factor's inverse a row at a time. A library's would
// stop at a small pivot, where this one raises it.
Col<double> Covariance::pack(const RowMat<double>& matrix, const Eigen::ArrayXd& floors) {
  const Index d = matrix.rows();
  Col<double> packed = Col<double>::Zero(packed_size(d));
  Eigen::Map<RowMat<double>> raised(packed.data(), d, d);
  Eigen::Map<RowMat<double>> whitener(packed.data() + d * d, d, d);
  raised = matrix.selfadjointView<Eigen::Lower>();
  for (Index i = 0; i < d; ++i) {
    constexpr Index kRowsBetweenCheckpoints = 64;  // small matrices should not pay for the clock
    if ((i + 1) % kRowsBetweenCheckpoints == 0) checkpoint();
    double pivot = matrix(i, i);
    for (Index f = 0; f < i; ++f) {
      const auto earlier = whitener.row(f).head(f + 1);
      const double loading = earlier.dot(matrix.row(i).head(f + 1));
      pivot -= loading * loading;
      whitener.row(i).head(f + 1) -= loading * earlier;
    }
    // Rounding can make a pivot negative. Its magnitude then keeps later ones bounded (Gill and Murray).
    const double variance = std::max(std::abs(pivot), floors[i]);
    raised(i, i) += variance - pivot;
    whitener(i, i) = 1;
    whitener.row(i).head(i + 1) /= std::sqrt(variance);
  }
  return packed;
}

Col<double> Covariance::pack(const RowMat<double>& matrix) {
  return pack(matrix, kResolution * matrix.diagonal().array());
}

bool Covariance::is_valid() const {
  return matrix().allFinite() && whitener().allFinite() && matrix().diagonal().minCoeff() > 0 &&
         whitener().diagonal().minCoeff() > 0;
}

double Covariance::mean_distance(const RowMat<double>& second_moment) const {
  RowMat<double> half(d_, d_);
  multiply(nullptr, whitener(), second_moment, half);
  return half.cwiseProduct(whitener()).sum();
}

}  // namespace jennrich
