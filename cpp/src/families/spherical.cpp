#include "families/spherical.hpp"

#include "families/bisect.hpp"
#include "kernels/family_kernels.hpp"

namespace jennrich {
namespace {

Eigen::Map<const Eigen::ArrayXd> variances_of(const Components& components) {
  return {components.dispersions.data(), components.size()};
}

// It works about the heaviest mean and in units of that component's deviation, so that floats can hold the
// rows at any offset and scale. Its scratch is the squared distance to each mean.
template <class T>
class SphericalScorer : public Scorer<T> {
 public:
  SphericalScorer(const Components& components, const Col<double>& weights)
      : k_(components.size()), d_(components.means.cols()) {
    const Index heaviest = heaviest_of(weights);
    const double unit = variances_of(components)[heaviest];
    const Eigen::ArrayXd variances = variances_of(components) / unit;
    origin_ = components.means.row(heaviest);
    scale_ = 1 / std::sqrt(unit);
    log_constant_ = -d_ / 2.0 * (kLog2Pi + std::log(unit));
    centres_ = components.means.rowwise() - origin_.transpose();
    means_ = (centres_ * scale_).template cast<T>();
    offsets_ = (log_weights(weights) - d_ / 2.0 * variances.log()).template cast<T>();
    slopes_ = (0.5 / variances).template cast<T>();
  }

  ScorerNeeds needs() const override {
    // Beside the distances, an exponential costs about 8 multiply-adds, and loading a value about 4.
    const double cost_per_row = (d_ + 8.0) * (k_ + 4);
    return {k_, d_, k_, n_pairs() + k_, cost_per_row};
  }

  void score(const Rows& rows, Index first, Index count, ScoredPanel<T>& panel) const override {
    panel.load(rows, first, count, origin_.data(), scale_);
    const Spheres<T> spheres{k_, means_.data(), offsets_.data(), slopes_.data()};
    T* distances = panel.purpose == Purpose::kSums ? panel.scratch.feature(0) : nullptr;
    family_kernels<T>().score_spheres(panel.rows.view(), spheres, distances, panel.scores.feature(0));
  }

  double log_constant() const override { return log_constant_; }

  // For each component the sums of (1, x), and then for each the sum of squared distances.
  void add(ScoredPanel<T>& panel, PanelView<const T> responsibilities, double* sums) const override {
    kernels<T>().add_pairs(responsibilities, panel.rows.with_ones(), /*upper=*/false, sums);
    kernels<T>().add_row_dots(responsibilities, panel.written(panel.scratch), sums + n_pairs());
  }

  // In the data's units: for each component the sum of x - mean, and then for each that of |x - mean|^2.
  Statistics statistics(const Col<double>& sums) const override {
    const Eigen::Map<const RowMat<double>> pairs(sums.data(), k_, d_ + 1);
    Statistics result{pairs.col(0), Col<double>(k_ * d_ + k_)};
    Eigen::Map<RowMat<double>> shifts(result.sums.data(), k_, d_);
    shifts = pairs.rightCols(d_) / scale_ - result.counts.asDiagonal() * centres_;
    result.sums.tail(k_) = sums.tail(k_) / scale_ / scale_;
    return result;
  }

 private:
  Index n_pairs() const { return k_ * (d_ + 1); }

  Index k_;
  Index d_;
  Col<double> origin_;
  double scale_;
  double log_constant_;
  RowMat<double> centres_;  // the means about the origin, in the data's units
  RowMat<T> means_;
  Col<T> offsets_;
  Col<T> slopes_;
};

double merged_variance(const Components& components, Index i, Index j, double fraction) {
  const auto variances = variances_of(components);
  const double between = (components.means.row(i) - components.means.row(j)).squaredNorm();
  const double within = fraction * variances[i] + (1 - fraction) * variances[j];
  return within + fraction * (1 - fraction) * between / components.means.cols();
}

}  // namespace

Index Spherical::check(const Components& components) const {
  require(components.dispersions.cols() == 1, "a spherical component has one variance");
  const auto variances = variances_of(components);
  require(components.means.allFinite() && variances.allFinite() && variances.minCoeff() > 0,
          "a mixture needs finite means, and positive variances");
  return components.means.cols();
}

Index Spherical::n_parameters(Index n_components, Index n_features) const {
  return n_components * n_features + (shared_ ? 1 : n_components);
}

std::unique_ptr<Scorer<double>> Spherical::scorer(const Components& components,
                                                  const Col<double>& weights) const {
  return std::make_unique<SphericalScorer<double>>(components, weights);
}

std::unique_ptr<Scorer<float>> Spherical::float_scorer(const Components& components,
                                                       const Col<double>& weights) const {
  const auto variances = variances_of(components);
  const double span =
      (components.means.rowwise() - components.means.row(0)).rowwise().squaredNorm().maxCoeff();
  if (std::max(span, variances.maxCoeff()) >= kFloatVarianceRange * variances.minCoeff()) return nullptr;
  return std::make_unique<SphericalScorer<float>>(components, weights);
}

double Spherical::least_plausible(const Components& components, const Col<double>& weights) const {
  const Index d = components.means.cols();
  return least_plausible_gaussian(weights, d * variances_of(components).log(), d);
}

Maximised Spherical::maximise(const Components& components, const Statistics& statistics) const {
  const Index k = components.size();
  const Index d = components.means.cols();
  require(statistics.sums.size() == k * d + k, "the statistics are not those of these components");
  const Eigen::Map<const RowMat<double>> shifts(statistics.sums.data(), k, d);
  const Eigen::ArrayXd counts = statistics.positive_counts();

  // Each component's mean step, and the variance of its rows about the old mean and about the new.
  const RowMat<double> steps = counts.inverse().matrix().asDiagonal() * shifts;
  const Eigen::ArrayXd about_old = statistics.sums.tail(k).array() / counts / d;
  const Eigen::ArrayXd about_new =
      (about_old - steps.rowwise().squaredNorm().array() / d).max(kSumsRounding * about_old);

  // An empty component takes the pooled variance, and so stays usable.
  const double pooled = (counts / counts.sum() * about_new).sum();
  Eigen::ArrayXd variances = (statistics.counts.array() < statistics.least_count()).select(pooled, about_new);
  if (shared_) variances.setConstant(pooled);
  variances = variances.max(std::max(kRelativeFloor * pooled, least_variance_));

  const auto old = variances_of(components);
  const Eigen::ArrayXd gains = d / 2.0 * ((old / variances).log() + about_old / old - about_new / variances);
  return {{components.means + steps, variances.matrix()}, gains};
}

std::optional<Split> Spherical::split(const Components& components, Index j, const Chunk& chunk,
                                      const std::vector<Index>& members, Random& random) const {
  const double variance = variances_of(components)[j];
  const Index d = components.means.cols();
  const Cluster cluster(chunk, members, components.means.row(j),
                        Eigen::ArrayXd::Constant(d, std::sqrt(variance)));
  if (!cluster.has_spread()) return std::nullopt;
  const std::optional<Bisection> cut = cluster.cut(cluster.along_widest_direction(random));
  if (!cut) return std::nullopt;

  const double total = cluster.scaled_rows().squaredNorm();
  const double remaining = std::max(total - cut->between.squaredNorm(), kLeastRemainingVariance * total);
  const double half_variance = remaining / d * variance;
  // Halving a true Gaussian explains part of one direction's variance, and spends a bit on the label.
  const double by_chance = -d / 2.0 * std::log(1 - kExplainedByChance / d) - std::log(2.0);
  const double gain = d / 2.0 * std::log(total / remaining) - by_chance;
  const Components halves{cut->means, RowMat<double>::Constant(2, 1, half_variance)};
  return Split{halves, cut->fraction, gain, variance - half_variance};
}

void Spherical::merge(Components& components, Index i, Index j, double fraction) const {
  components.dispersions(i, 0) = merged_variance(components, i, j, fraction);
  components.means.row(i) = fraction * components.means.row(i) + (1 - fraction) * components.means.row(j);
}

double Spherical::merge_loss(const Components& components, Index i, Index j, double fraction) const {
  const auto variances = variances_of(components);
  const double merged = merged_variance(components, i, j, fraction);
  const double log_ratio =
      fraction * std::log(merged / variances[i]) + (1 - fraction) * std::log(merged / variances[j]);
  return components.means.cols() / 2.0 * log_ratio;
}

Widened Spherical::widen_collapsed(const Components& components, const Col<double>& weights,
                                   const Mask& has_few_rows) const {
  const auto variances = variances_of(components);
  const double pooled = weights.dot(variances.matrix());
  const Mask is_point = variances <= kCollapsed * pooled;
  const Eigen::ArrayXd widened = (has_few_rows || is_point).select(pooled, variances);
  const Eigen::ArrayXd rewards = components.means.cols() / 2.0 * (widened / variances).max(1.0).log();
  return {{components.means, widened.matrix()}, rewards, is_point};
}

}  // namespace jennrich
