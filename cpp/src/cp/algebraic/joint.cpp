#include "cp/algebraic/joint.hpp"

#include "cp/algebraic/pencils.hpp"
#include "linalg/multiply.hpp"
#include "linalg/solvers.hpp"

namespace jennrich::cp {
namespace {

constexpr int kMostSteps = 50;
// Of the slices' squared norm. The vectors need only get well below their sampling error.
constexpr double kLeastGain = 1e-4;

// The nearest orthogonal matrix. Not finite if the columns are dependent.
Mat<double> polar_factor(Team& team, const Mat<double>& matrix) {
  const auto [squares, axes] = hermitian_eigen(product(&team, matrix.transpose(), matrix));
  const Mat<double> scaled = axes * squares.cwiseSqrt().cwiseInverse().asDiagonal();
  return product(&team, product(&team, matrix, scaled), axes.transpose());
}

struct Ascent {
  double on_diagonals;   // the sum of their squares
  Mat<double> gradient;  // of that
};

Ascent ascent_from(Team& team, const Tensor<double>& slices, const Mat<double>& vectors) {
  const Index size = vectors.rows();
  Ascent ascent{0, Mat<double>::Zero(size, size)};
  for (Index at = 0; at < slices.size(); at += size * size) {
    const Mat<double> image =
        product(&team, Eigen::Map<const Mat<double>>(slices.data() + at, size, size), vectors);
    const Col<double> diagonal = vectors.cwiseProduct(image).colwise().sum();
    ascent.on_diagonals += diagonal.squaredNorm();
    ascent.gradient += image * diagonal.asDiagonal();
  }
  return ascent;
}

}  // namespace

// Noise mixes the vectors whose eigenvalues lie close in one pencil. Across all slices none lie close, so
// orthogonal power steps on them together part those vectors again.
JointEigenvectors joint_eigenvectors(const Tensor<double>& slices, std::uint64_t seed,
                                     const Execution& execution) {
  require(slices.size() > 0 && slices.shape()[1] == slices.shape()[2], "the slices must be square");
  const double total = sum_of_squares(slices.data(), slices.size());
  require(std::isfinite(total) && total > 0, "the slices must be finite, and not zero");
  Team team(execution);
  Random random(seed);
  Mat<double> vectors = diagonalise_orthogonally(team, slices, random).factors[0];
  Ascent ascent = ascent_from(team, slices, vectors);
  int n_iter = 0;
  bool converged = false;
  for (; n_iter < kMostSteps && !converged; ++n_iter) {
    team.checkpoint();
    Mat<double> moved = polar_factor(team, ascent.gradient.colwise().normalized());
    Ascent next = ascent_from(team, slices, moved);
    const double gain = next.on_diagonals - ascent.on_diagonals;
    converged = !(gain > kLeastGain * total);
    if (!(gain > 0)) continue;
    vectors = std::move(moved);
    ascent = std::move(next);
  }
  return {to_matrix(vectors), std::sqrt(std::max(1 - ascent.on_diagonals / total, 0.0)), n_iter, converged};
}

}  // namespace jennrich::cp
