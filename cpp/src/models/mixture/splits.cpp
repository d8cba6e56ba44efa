// Proposals for the mixture's search: how each component would best be cut in two.
#include "linalg/multiply.hpp"
#include "models/mixture/gaussian.hpp"
#include "moments/panel.hpp"

namespace jennrich {
namespace {

// The rows that one component claims, about their own mean and scaled by the roots of their weights.
struct Cluster {
  Mat<double> rows;
  Col<double> roots;
  Eigen::RowVectorXd mean;
};

Cluster gather(const Chunk& chunk, const std::vector<Index>& members, const Eigen::RowVectorXd& near,
               double scale) {
  const Index count = static_cast<Index>(members.size());
  Cluster cluster{Mat<double>(count, near.size()), Col<double>::Ones(count), {}};
  std::visit(
      [&](const auto& view) {
        for (Index f = 0; f < near.size(); ++f) {
          for (Index n = 0; n < count; ++n) cluster.rows(n, f) = (view(members[n], f) - near[f]) * scale;
        }
      },
      chunk.rows);
  for (Index n = 0; chunk.weights.data && n < count; ++n)
    cluster.roots[n] = std::sqrt(chunk.weights(members[n]));
  const Col<double> shares = cluster.roots.cwiseAbs2() / cluster.roots.squaredNorm();
  const Eigen::RowVectorXd offset = product(nullptr, shares.transpose(), cluster.rows);
  cluster.rows = cluster.roots.asDiagonal() * (cluster.rows.rowwise() - offset);
  cluster.mean = near + offset / scale;
  return cluster;
}

// Power iteration finds the widest direction, and a step of 2-means the cut across it. Returns 1 for the rows
// on one side.
Col<double> cut(const Cluster& cluster, Random& random) {
  Mat<double> along = random_matrix<double>(cluster.rows.rows(), 1, random);
  for (int step = 0; step < 4; ++step) {
    along = product(nullptr, cluster.rows, product(nullptr, cluster.rows.transpose(), along).normalized());
  }
  const Eigen::ArrayXd positions = along.array() / cluster.roots.array(), weights = cluster.roots.cwiseAbs2();
  double threshold = 0;
  for (int step = 0; step < 4; ++step) {
    const Eigen::ArrayXd upper = (positions > threshold).select(weights, 0);
    const double mass = upper.sum(), moment = (upper * positions).sum(), rest = weights.sum() - mass;
    if (mass > 0 && rest > 0) threshold = (moment / mass - moment / rest) / 2;
  }
  return (positions > threshold).cast<double>();
}

}  // namespace

Splits propose_splits(const Chunk& chunk, const Mixture& mixture, std::uint64_t seed,
                      const Execution& execution) {
  const Index k = mixture.size(), d = mixture.features();
  std::vector<std::int64_t> labels(row_count(chunk.rows));
  predict(chunk, mixture, {labels.data()}, execution);
  std::vector<std::vector<Index>> members(k);
  for (Index n = 0; n < Index(labels.size()); ++n) {
    if (!chunk.weights.data || chunk.weights(n) > 0) members[labels[n]].push_back(n);
  }

  // A component that cannot be cut proposes two copies of itself, and no gain.
  const Eigen::ArrayXi parents = Eigen::ArrayXi::LinSpaced(2 * k, 0, static_cast<int>(2 * k - 1)) / 2;
  Splits splits{
      {mixture.weights(parents) / 2, mixture.means(parents, Eigen::all), mixture.variances(parents)},
      Col<double>::Constant(k, -HUGE_VAL)};
  const double gaussian_gain = -0.5 * d * std::log(1 - 2 / (EIGEN_PI * d)) - std::log(2.0);
  Team team(execution);
  const Blocks blocks = Blocks::of_work(k, 40.0 * labels.size() * (d + 8) / k);
  team.for_each(blocks.count(), [&](Index block, int) {
    for (Index j = blocks.begin(block); j < blocks.end(block); ++j) {
      if (members[j].size() < 2) continue;
      Random random(seed + j);
      const double scale = 1 / std::sqrt(mixture.variances[j]);
      const Cluster cluster = gather(chunk, members[j], mixture.means.row(j), scale);
      const Col<double> upper = cut(cluster, random), squares = cluster.rows.rowwise().squaredNorm();
      const double mass = cluster.roots.squaredNorm(), spread = squares.sum() / mass / d;
      const double upper_mass = upper.dot(cluster.roots.cwiseAbs2());
      if (!(spread > 1e-12 && upper_mass > 1e-12 * mass && upper_mass < (1 - 1e-12) * mass)) continue;

      const Eigen::RowVectorXd moment =
          product(nullptr, upper.cwiseProduct(cluster.roots).eval().transpose(), cluster.rows);
      const double explained = moment.squaredNorm() * mass / (upper_mass * (mass - upper_mass));
      const double left = std::max(spread - explained / mass / d, 1e-9 * spread);
      double entropy = 0;
      for (Index half : {0, 1}) {
        const double share = (half == 0 ? upper_mass : mass - upper_mass) / mass;
        entropy -= share * std::log(share);
        splits.halves.weights[2 * j + half] = share * mixture.weights[j];
        splits.halves.means.row(2 * j + half) =
            cluster.mean + (1 - 2 * half) / (share * mass * scale) * moment;
        splits.halves.variances[2 * j + half] = left * mixture.variances[j];
      }
      splits.gains[j] = mixture.weights[j] * (0.5 * d * std::log(spread / left) - entropy - gaussian_gain);
    }
  });
  return splits;
}

}  // namespace jennrich
