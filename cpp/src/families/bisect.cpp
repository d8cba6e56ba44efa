#include "families/bisect.hpp"

#include "linalg/multiply.hpp"

namespace jennrich {
namespace {

// EM follows every cut, so a rough direction and threshold will do.
constexpr int kPowerSteps = 4;
constexpr int kTwoMeansSteps = 4;
// A part of a sum over thousands of rows that may be nothing but its rounding.
constexpr double kNegligible = 4096 * std::numeric_limits<double>::epsilon();

double two_means_threshold(const Eigen::ArrayXd& positions, const Eigen::ArrayXd& shares) {
  double threshold = 0;
  for (int step = 0; step < kTwoMeansSteps; ++step) {
    double upper_share = 0;
    double moment = 0;
    for (Index n = 0; n < positions.size(); ++n) {
      const double share = shares[n] * (positions[n] > threshold);
      upper_share += share;
      moment += share * positions[n];
    }
    if (!(upper_share > 0 && upper_share < 1)) break;
    threshold = (moment / upper_share - moment / (1 - upper_share)) / 2;
  }
  return threshold;
}

}  // namespace

Cluster::Cluster(const Chunk& chunk, const std::vector<Index>& members, const Eigen::RowVectorXd& centre,
                 const Eigen::ArrayXd& units)
    : rows_(static_cast<Index>(members.size()), centre.size()), shares_(rows_.rows()), units_(units) {
  const auto gather = [&](const auto& view) {
    for (Index f = 0; f < rows_.cols(); ++f) {
      const double scale = 1 / units[f];
      for (Index n = 0; n < rows_.rows(); ++n) {
        const double value = (view(members[n], f) - centre[f]) * scale;
        rows_(n, f) = std::isnan(value) ? 0 : value;
      }
    }
  };
  std::visit(gather, chunk.rows);
  for (Index n = 0; n < rows_.rows(); ++n) shares_[n] = chunk.weight(members[n]);
  shares_ /= shares_.sum();
  roots_ = shares_.sqrt().max(std::numeric_limits<double>::min());

  const Eigen::RowVectorXd offset = product(nullptr, shares_.matrix().eval().transpose(), rows_);
  rows_ = roots_.matrix().asDiagonal() * (rows_.rowwise() - offset);
  mean_ = centre + offset.cwiseProduct(units.matrix().transpose());
}

bool Cluster::has_spread() const { return rows_.squaredNorm() > kNegligible * rows_.cols(); }

Eigen::ArrayXd Cluster::positions_along(const Col<double>& direction) const {
  return product(nullptr, rows_, direction).array() / roots_;
}

Eigen::ArrayXd Cluster::along_widest_direction(Random& random) const {
  Mat<double> along = random_matrix<double>(rows_.rows(), 1, random);
  for (int step = 0; step < kPowerSteps; ++step) {
    const Mat<double> direction = product(nullptr, rows_.transpose(), along).normalized();
    along = product(nullptr, rows_, direction);
  }
  return along.array() / roots_;
}

// Kurtosis less the squared skewness is 3 for a Gaussian, and 1 only for two points (Pearson).
Eigen::ArrayXd Cluster::along_most_bimodal_column(const Eigen::ArrayX<bool>& is_eligible) const {
  const Eigen::ArrayXd inverse_roots = roots_.inverse();
  Eigen::ArrayXd values(rows_.rows());
  Index best = 0;
  double least = HUGE_VAL;
  for (Index f = 0; f < rows_.cols(); ++f) {
    const double variance = rows_.col(f).squaredNorm();
    if (!is_eligible[f] || variance < kNegligible) continue;
    values = rows_.col(f).array() * inverse_roots / std::sqrt(variance);
    const double skewness = (shares_ * values.cube()).sum();
    const double excess = (shares_ * values.square().square()).sum() - skewness * skewness;
    if (excess >= least) continue;
    best = f;
    least = excess;
  }
  return rows_.col(best).array() * inverse_roots;
}

std::optional<Bisection> Cluster::cut(const Eigen::ArrayXd& positions) const {
  const double threshold = two_means_threshold(positions, shares_);
  const Col<double> upper_roots = (positions > threshold).cast<double>() * roots_;
  const double fraction = upper_roots.squaredNorm();
  if (!(fraction > kNegligible && fraction < 1 - kNegligible)) return std::nullopt;

  // The halves' first moments about the mean are opposite.
  const Col<double> moment = product(nullptr, rows_.transpose(), upper_roots);
  RowMat<double> means(2, mean_.size());
  means.row(0) = mean_ + (moment.array() * units_ / fraction).matrix().transpose();
  means.row(1) = mean_ - (moment.array() * units_ / (1 - fraction)).matrix().transpose();
  return Bisection{means, fraction, moment / std::sqrt(fraction * (1 - fraction))};
}

}  // namespace jennrich
