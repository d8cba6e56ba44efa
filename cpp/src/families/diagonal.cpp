#include "families/diagonal.hpp"

#include "families/bisect.hpp"
#include "kernels/family_kernels.hpp"

namespace jennrich {
namespace {

using Table = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::ArrayXd variances_of(const Components& components, Index j) { return components.dispersions.row(j); }

// It scores about the heaviest mean, so that floats can hold the rows at any offset. It sums in double
// precision, from the rows themselves and about each component's own mean.
template <class T>
class DiagonalScorer : public Scorer<T> {
 public:
  DiagonalScorer(const Components& components, const Col<double>& weights)
      : k_(components.size()), d_(components.means.cols()), components_(components) {
    const Index heaviest = heaviest_of(weights);
    origin_ = components.means.row(heaviest);
    const Table scales = components.dispersions.array().rsqrt();
    const Table log_peaks = scales.log() - kLog2Pi / 2;
    log_constant_ = log_peaks.row(heaviest).sum();
    scales_ = scales.cast<T>();
    shifts_ = ((components.means.rowwise() - origin_.transpose()).array() * scales).template cast<T>();
    offsets_ = (log_weights(weights) + log_peaks.rowwise().sum() - log_constant_).template cast<T>();
    gap_squares_ = (2 * log_peaks).cast<T>();
  }

  ScorerNeeds needs() const override {
    // Beside the distances, an exponential costs about 8 multiply-adds, and loading and adding a value 16.
    return {k_, d_, 0, k_ * n_sums_each(), (d_ + 4.0) * (2 * k_ + 16)};
  }

  void score(const Rows& rows, Index first, Index count, ScoredPanel<T>& panel) const override {
    panel.load(rows, first, count, origin_.data());
    AlignedEllipsoids<T> shapes{k_, scales_.data(), shifts_.data(), offsets_.data(), nullptr};
    family_kernels<T>().score_aligned(panel.rows.view(), shapes, panel.scores.feature(0));
    if (!panel.find_gaps()) return;
    shapes.gap_squares = gap_squares_.data();
    family_kernels<T>().score_aligned(panel.rows.view(), shapes, panel.scores.feature(0));
  }

  double log_constant() const override { return log_constant_; }

  // For each component: its count, the sums of x - mean, and those of their squares.
  void add(ScoredPanel<T>& panel, PanelView<const T> responsibilities, double* sums) const override {
    for (Index j = 0; j < k_; ++j) {
      const Members& members = panel.members_of(responsibilities, j);
      if (members.count() == 0) continue;
      double* own = sums + j * n_sums_each();
      own[0] += members.total();
      std::visit([&](const auto& rows) { add_members(rows, panel.first, members, j, own + 1); },
                 *panel.source);
    }
  }

  Statistics statistics(const Col<double>& sums) const override {
    const Eigen::Map<const RowMat<double>> table(sums.data(), k_, n_sums_each());
    return {table.col(0), table.rightCols(2 * d_).template reshaped<Eigen::RowMajor>()};
  }

 private:
  template <class In>
  void add_members(MatrixView<In> rows, Index first, const Members& members, Index j, double* sums) const {
    const auto [down, across] = rows.strides;
    family_kernels<In>().add_deviations({rows.data + first * down, rows.shape[0] - first, d_, down, across},
                                        {members.count(), members.rows(), members.weights().data},
                                        &components_.means(j, 0), &components_.dispersions(j, 0), sums);
  }

  Index n_sums_each() const { return 1 + 2 * d_; }

  Index k_;
  Index d_;
  Components components_;
  Col<double> origin_;
  double log_constant_;
  RowMat<T> scales_;
  RowMat<T> shifts_;
  Col<T> offsets_;
  RowMat<T> gap_squares_;
};

Eigen::ArrayXd merged_variances(const Components& components, Index i, Index j, double fraction) {
  const auto between = (components.means.row(i) - components.means.row(j)).array().square();
  const auto within =
      fraction * components.dispersions.row(i) + (1 - fraction) * components.dispersions.row(j);
  return within.array() + fraction * (1 - fraction) * between;
}

}  // namespace

Index Diagonal::check(const Components& components) const {
  require(components.dispersions.cols() == components.means.cols(), "each column needs a variance");
  require(components.means.allFinite() && components.dispersions.allFinite() &&
              components.dispersions.minCoeff() > 0,
          "a mixture needs finite means, and positive variances");
  return components.means.cols();
}

Index Diagonal::n_parameters(Index n_components, Index n_features) const {
  return n_components * (n_features + (is_spherical_ ? 1 : n_features));
}

std::unique_ptr<Scorer<double>> Diagonal::scorer(const Components& components,
                                                 const Col<double>& weights) const {
  return std::make_unique<DiagonalScorer<double>>(components, weights);
}

std::unique_ptr<Scorer<float>> Diagonal::float_scorer(const Components& components,
                                                      const Col<double>& weights) const {
  const auto offsets = components.means.rowwise() - components.means.row(heaviest_of(weights));
  const double range = (offsets.array().square() / components.dispersions.array()).maxCoeff();
  if (range >= kFloatVarianceRange || !suit_floats(components.dispersions)) return nullptr;
  return std::make_unique<DiagonalScorer<float>>(components, weights);
}

double Diagonal::least_plausible(const Components& components, const Col<double>& weights) const {
  return least_plausible_gaussian(weights, components.dispersions.array().log().rowwise().sum(),
                                  components.means.cols());
}

Maximised Diagonal::maximise(const Components& components, const Statistics& statistics) const {
  const Index k = components.size();
  const Index d = components.means.cols();
  regularisation_.check(d);
  require(statistics.sums.size() == 2 * k * d, "the statistics are not those of these components");
  const Eigen::Map<const Table> sums(statistics.sums.data(), k, 2 * d);
  const Eigen::ArrayXd counts = statistics.positive_counts();

  // Each component's mean step, and the variances of its rows about the old mean and about the new.
  const Table steps = sums.leftCols(d).colwise() / counts;
  const Table about_old = sums.rightCols(d).colwise() / counts;
  const Table about_new = (about_old - steps.square()).max(kSumsRounding * about_old);
  const Eigen::ArrayXd pooled = (about_new.colwise() * (counts / counts.sum())).colwise().sum();
  const Eigen::ArrayXd floors = regularisation_.floors_beside(pooled);

  Table variances(k, d);
  for (Index j = 0; j < k; ++j) {
    Eigen::ArrayXd own = about_new.row(j);
    if (statistics.is_empty(j)) own = pooled;
    const Blend blend = regularisation_.blend(counts[j], 1, own, pooled);
    if (is_spherical_) {
      variances.row(j) = std::max(own.mean() + regularisation_.ridge, floors.mean());
    } else {
      variances.row(j) = (blend.own * own + blend.pooled * pooled + regularisation_.ridge).max(floors);
    }
  }

  const auto old = components.dispersions.array();
  const Table gains = (old / variances).log() + about_old / old - about_new / variances;
  return {{components.means + steps.matrix(), variances.matrix()}, gains.rowwise().sum() / 2};
}

std::optional<Split> Diagonal::split(const Components& components, Index j, const Chunk& chunk,
                                     const std::vector<Index>& members, Random& random) const {
  const Eigen::ArrayXd variances = variances_of(components, j);
  regularisation_.check(variances.size());
  const Cluster cluster(chunk, members, components.means.row(j), variances.sqrt());
  if (!cluster.has_spread()) return std::nullopt;
  // In a column where the members are alike, the component's own variance is the floor, and stays. So does
  // the variance that no narrowing is rewarded for.
  const Eigen::ArrayXd of_members = cluster.scaled_rows().colwise().squaredNorm();
  const Eigen::ArrayXd totals = of_members.max(1.0) + regularisation_.unrewarded / variances;

  std::optional<Split> best;
  for (const auto& positions : {cluster.along_widest_direction(random),
                                cluster.along_most_bimodal_column(regularisation_.unrewarded == 0)}) {
    const std::optional<Bisection> cut = cluster.cut(positions);
    if (!cut) continue;
    const Eigen::ArrayXd explained = cut->between.array().square() / totals;
    const Eigen::ArrayXd remaining = (1 - explained).max(kLeastRemainingVariance);
    const Eigen::ArrayXd by_chance = 1 - kExplainedByChance * explained / explained.sum();
    const double gain = (by_chance / remaining).log().sum() / 2 + std::log(2.0);
    if (best && best->net_gain() >= gain - label_entropy(cut->fraction)) continue;
    const Components halves{cut->means,
                            (variances * totals * remaining).matrix().transpose().replicate(2, 1)};
    best = Split{halves, cut->fraction, gain, (explained * variances / regularisation_.variances).sum()};
  }
  return best;
}

void Diagonal::merge(Components& components, Index i, Index j, double fraction) const {
  components.dispersions.row(i) = merged_variances(components, i, j, fraction);
  components.means.row(i) = fraction * components.means.row(i) + (1 - fraction) * components.means.row(j);
}

double Diagonal::merge_loss(const Components& components, Index i, Index j, double fraction) const {
  const Eigen::ArrayXd merged = merged_variances(components, i, j, fraction);
  const auto log_ratio = [&](Index part) { return (merged / variances_of(components, part)).log().sum(); };
  return (fraction * log_ratio(i) + (1 - fraction) * log_ratio(j)) / 2;
}

Widened Diagonal::widen_collapsed(const Components& components, const Col<double>& weights,
                                  const Mask& has_few_rows) const {
  regularisation_.check(components.means.cols());
  const Eigen::ArrayXd pooled = (components.dispersions.array().colwise() * weights.array()).colwise().sum();
  Widened result{components, Col<double>(components.size())};
  for (Index j = 0; j < components.size(); ++j) {
    const Eigen::ArrayXd own = variances_of(components, j);
    const Eigen::ArrayXd widened =
        regularisation_.widened(has_few_rows[j] ? own.max(pooled).eval() : own, pooled);
    result.is_point[j] = regularisation_.is_collapsed(own, pooled).all();
    result.components.dispersions.row(j) = widened;
    result.rewards[j] = (widened / own).log().sum() / 2;
  }
  return result;
}

}  // namespace jennrich
