#include "families/whitened_cut.hpp"

#include "families/covariance.hpp"
#include "families/gaussian.hpp"
#include "linalg/multiply.hpp"
#include "linalg/solvers.hpp"

namespace jennrich {
namespace {

// EM follows, so a cut need only get near enough to its best direction to be compared with the others.
constexpr int kDiscriminantSteps = 2;
// From this width on, the moments of each cluster would cost more than EM, and be mostly noise.
constexpr Index kWide = 48;

// In whitened coordinates z, two Gaussians of unequal weight are skewed along the line between them, and two
// of like weight have the least kurtosis there (Pena and Prieto). Returns those directions as columns.
Mat<double> least_gaussian_directions(const Cluster& cluster, const Covariance& covariance) {
  const Mat<double> whitened = product(nullptr, cluster.scaled_rows(), covariance.whitener().transpose());
  const Eigen::ArrayXd norms = whitened.rowwise().squaredNorm().array() / cluster.shares();
  const Col<double> scaled_norms = norms * cluster.shares().sqrt();
  const Mat<double> stretched = norms.matrix().asDiagonal() * whitened;
  Mat<double> directions(whitened.cols(), 2);
  directions.col(0) = product(nullptr, whitened.transpose(), scaled_norms);  // E[|z|^2 z]
  directions.col(1) = hermitian_eigen(product(nullptr, stretched.transpose(), whitened)).vectors.rightCols(1);
  return product(nullptr, covariance.whitener().transpose(), directions);
}

// 2-means in whitened coordinates, which turns the cut towards Fisher's discriminant of its own halves.
std::optional<Bisection> sharpened(const Cluster& cluster, const Covariance& covariance,
                                   const Eigen::ArrayXd& positions) {
  std::optional<Bisection> cut = cluster.cut(positions);
  for (int step = 0; cut && step < kDiscriminantSteps; ++step) {
    const Col<double> whitened = covariance.whitener().lazyProduct(cut->between);
    cut = cluster.cut(cluster.positions_along(covariance.whitener().transpose().lazyProduct(whitened)));
  }
  return cut;
}

// The plain cut, measured by the component's covariance and not by that of its members.
std::optional<WhitenedCut> widest_cut(const Cluster& cluster, const Covariance& covariance, Random& random) {
  const std::optional<Bisection> cut = cluster.cut(cluster.along_widest_direction(random));
  if (!cut) return std::nullopt;
  const Col<double> between = cut->between.cwiseProduct(covariance.matrix().diagonal().cwiseSqrt());
  const double remaining = std::exp(-covariance.whitener().lazyProduct(between).squaredNorm());
  return WhitenedCut{cut->means, cut->fraction, covariance.matrix(),
                     std::max(remaining, kLeastRemainingVariance)};
}

}  // namespace

std::optional<WhitenedCut> whitened_cut(const Chunk& chunk, const std::vector<Index>& members,
                                        const Eigen::RowVectorXd& centre, const Covariance& covariance,
                                        const Eigen::ArrayXd& unrewarded, Random& random) {
  const Eigen::ArrayXd units = covariance.matrix().diagonal().array().sqrt();
  const RowMat<double> unit_squares = units.matrix().lazyProduct(units.matrix().transpose());
  const Cluster cluster(chunk, members, centre, units);
  if (!cluster.has_spread()) return std::nullopt;
  if (centre.size() >= kWide) return widest_cut(cluster, covariance, random);

  // The component's covariance counts as one more row, which keeps that of a few members regular.
  const double prior = 1 / (members.size() + 1.0);
  const RowMat<double> of_members =
      product(nullptr, cluster.scaled_rows().transpose(), cluster.scaled_rows());
  RowMat<double> matrix = (1 - prior) * of_members + prior * covariance.matrix().cwiseQuotient(unit_squares);
  matrix.diagonal().array() += unrewarded / units.square();
  const Col<double> packed = Covariance::pack(matrix);
  const Covariance whole(packed.data(), centre.size());

  const Mat<double> by_moments = least_gaussian_directions(cluster, whole);
  std::optional<WhitenedCut> best;
  double least_cost = HUGE_VAL;
  for (const Eigen::ArrayXd& positions :
       {cluster.along_widest_direction(random), cluster.along_most_bimodal_column(unrewarded == 0),
        cluster.positions_along(by_moments.col(0)), cluster.positions_along(by_moments.col(1))}) {
    const std::optional<Bisection> cut = sharpened(cluster, whole, positions);
    if (!cut) continue;
    const Col<double> between = std::sqrt(1 - prior) * cut->between;
    const double explained = whole.whitener().lazyProduct(between).squaredNorm();
    const double remaining = std::max(1 - explained, kLeastRemainingVariance);
    const double cost = std::log(remaining) / 2 + label_entropy(cut->fraction);
    if (cost >= least_cost) continue;
    least_cost = cost;
    const RowMat<double> within = whole.matrix() - between.lazyProduct(between.transpose());
    best = WhitenedCut{cut->means, cut->fraction, within.cwiseProduct(unit_squares), remaining};
  }
  return best;
}

}  // namespace jennrich
