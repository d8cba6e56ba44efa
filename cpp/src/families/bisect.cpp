#include "families/bisect.hpp"

#include "linalg/multiply.hpp"

namespace jennrich {
namespace {

// EM follows every cut, so a rough direction and threshold will do.
constexpr int kPowerSteps = 4;
constexpr int kTwoMeansSteps = 4;
// A part of a sum over thousands of rows that may be nothing but its rounding.
constexpr double kNegligible = 4096 * std::numeric_limits<double>::epsilon();

// Rows about their own mean, each times the root of its weight.
struct Cluster {
  Mat<double> rows;
  Col<double> roots;
  Eigen::RowVectorXd mean;
};

Cluster gather(const Chunk& chunk, const std::vector<Index>& members, const Eigen::RowVectorXd& centre,
               double scale) {
  const Index count = static_cast<Index>(members.size());
  Cluster cluster{Mat<double>(count, centre.size()), Col<double>::Ones(count), {}};
  std::visit(
      [&](const auto& view) {
        for (Index f = 0; f < centre.size(); ++f) {
          for (Index n = 0; n < count; ++n) cluster.rows(n, f) = (view(members[n], f) - centre[f]) * scale;
        }
      },
      chunk.rows);
  if (chunk.is_weighted()) {
    for (Index n = 0; n < count; ++n) cluster.roots[n] = std::sqrt(chunk.weights(members[n]));
  }
  const Col<double> fractions = cluster.roots.cwiseAbs2() / cluster.roots.squaredNorm();
  const Eigen::RowVectorXd offset = product(nullptr, fractions.transpose(), cluster.rows);
  cluster.rows = cluster.roots.asDiagonal() * (cluster.rows.rowwise() - offset);
  cluster.mean = centre + offset / scale;
  return cluster;
}

// Where each row lies along the widest direction, which power iteration finds.
Eigen::ArrayXd principal_positions(const Cluster& cluster, Random& random) {
  Mat<double> along = random_matrix<double>(cluster.rows.rows(), 1, random);
  for (int step = 0; step < kPowerSteps; ++step) {
    const Mat<double> direction = product(nullptr, cluster.rows.transpose(), along).normalized();
    along = product(nullptr, cluster.rows, direction);
  }
  return along.array() / cluster.roots.array();
}

// 2-means on a line, for positions whose mean is zero.
double two_means_threshold(const Eigen::ArrayXd& positions, const Eigen::ArrayXd& weights) {
  double threshold = 0;
  for (int step = 0; step < kTwoMeansSteps; ++step) {
    const Eigen::ArrayXd above = (positions > threshold).select(weights, 0);
    const double upper_weight = above.sum();
    const double lower_weight = weights.sum() - upper_weight;
    if (!(upper_weight > 0 && lower_weight > 0)) break;
    const double moment = (above * positions).sum();
    threshold = (moment / upper_weight - moment / lower_weight) / 2;
  }
  return threshold;
}

}  // namespace

std::optional<Bisection> bisect(const Chunk& chunk, const std::vector<Index>& members,
                                const Eigen::RowVectorXd& centre, double unit, Random& random) {
  const Cluster cluster = gather(chunk, members, centre, 1 / unit);
  const Eigen::ArrayXd weights = cluster.roots.cwiseAbs2();
  const Eigen::ArrayXd positions = principal_positions(cluster, random);
  const Eigen::ArrayXd is_upper = (positions > two_means_threshold(positions, weights)).cast<double>();

  const double weight = weights.sum();
  const double total = cluster.rows.squaredNorm() / weight;
  const double fraction = (is_upper * weights).sum() / weight;
  const bool has_spread = total > kNegligible * centre.size();
  const bool has_two_sides = fraction > kNegligible && fraction < 1 - kNegligible;
  if (!has_spread || !has_two_sides) return std::nullopt;

  // The halves' first moments about the mean are opposite.
  const Col<double> upper_roots = is_upper * cluster.roots.array();
  const Eigen::RowVectorXd moment = product(nullptr, upper_roots.transpose(), cluster.rows) / weight;
  RowMat<double> means(2, centre.size());
  means.row(0) = cluster.mean + unit / fraction * moment;
  means.row(1) = cluster.mean - unit / (1 - fraction) * moment;
  return Bisection{means, fraction, total, moment.squaredNorm() / (fraction * (1 - fraction))};
}

}  // namespace jennrich
