#include "families/ellipsoid_scorer.hpp"

#include "families/completion.hpp"
#include "families/gaussian.hpp"
#include "kernels/family_kernels.hpp"

namespace jennrich {
namespace {

// A scatter keeps three digits in its narrowest direction while its entries are at most this many times that.
template <class T>
constexpr double kWidestScatter = 1e-3 / std::numeric_limits<T>::epsilon();
// Where it costs only some speed, double precision is held to as many digits as a float has.
constexpr double kWidestTotalScatter = kWidestScatter<double> * 1e-4;

// It scores about the heaviest mean, and sums each component's members about its own.
template <class T>
class EllipsoidScorer : public Scorer<T> {
 public:
  EllipsoidScorer(const RowMat<double>& means, const std::vector<Covariance>& covariances,
                  const Col<double>& weights)
      : k_(means.rows()), d_(means.cols()), covariances_(covariances), shifts_(k_, d_) {
    const Index heaviest = heaviest_of(weights);
    origin_ = means.row(heaviest);
    centres_ = means.rowwise() - origin_.transpose();
    const double log_determinant = covariance_of(heaviest).log_determinant();
    log_constant_ = -(d_ * kLog2Pi + log_determinant) / 2;

    Eigen::ArrayXd offsets = log_weights(weights);
    whiteners_.resize(n_covariances() * d_, d_);
    for (Index j = 0; j < k_; ++j) {
      const Covariance::Square whitener = covariance_of(j).whitener();
      if (j < n_covariances()) whiteners_.middleRows(j * d_, d_) = whitener.template cast<T>();
      shifts_.row(j) = centres_.row(j).lazyProduct(whitener.transpose()).template cast<T>();
      offsets[j] -= (covariance_of(j).log_determinant() - log_determinant) / 2;
    }
    offsets_ = offsets.template cast<T>();
  }

  ScorerNeeds needs() const override {
    // Half a matrix for each component and for each of a row's two or so memberships. An exponential costs
    // about 8 multiply-adds, and loading or gathering a value about 4.
    const double cost_per_row = (k_ + 2) * (d_ * (d_ + 8) / 2.0 + 8);
    return {k_, d_, d_, n_firsts() + n_covariances() * d_ * d_, cost_per_row, d_};
  }

  void score(const Rows& rows, Index first, Index count, ScoredPanel<T>& panel) const override {
    panel.load(rows, first, count, origin_.data());
    score_whole_rows(panel);
    if (panel.find_gaps()) score_rows_with_gaps(panel);
  }

  double log_constant() const override { return log_constant_; }

  // For each component the sums of (1, x - mean), and then the upper triangle of each scatter.
  void add(ScoredPanel<T>& panel, PanelView<const T> responsibilities, double* sums) const override {
    for (Index j = 0; j < k_; ++j) {
      const Members& members = panel.members_of(responsibilities, j);
      if (members.count() == 0) continue;
      double* scatter = sums + n_firsts() + (n_covariances() > 1 ? j : 0) * d_ * d_;
      gather(panel, members, j);
      if (panel.has_gaps) complete(panel.scratch, members, j, scatter);

      panel.member_weights.load_weights(members.weights(), 0, members.count());
      const PanelView<const T> weighted = panel.weighted.weigh(panel.scratch, panel.member_weights);
      kernels<T>().add_pairs(panel.member_weights.view(), panel.scratch.with_ones(), /*upper=*/false,
                             sums + j * (d_ + 1));
      kernels<T>().add_pairs(panel.scratch.view(), without_first(weighted), /*upper=*/true, scatter);
    }
  }

  Statistics statistics(const Col<double>& sums) const override {
    const Eigen::Map<const RowMat<double>> firsts(sums.data(), k_, d_ + 1);
    Statistics result{firsts.col(0), Col<double>(k_ * d_ + n_covariances() * d_ * d_)};
    Eigen::Map<RowMat<double>>(result.sums.data(), k_, d_) = firsts.rightCols(d_);
    for (Index at = 0; at < n_covariances() * d_ * d_; at += d_ * d_) {
      const Covariance::Square upper(sums.data() + n_firsts() + at, d_, d_);
      Eigen::Map<RowMat<double>>(result.sums.data() + k_ * d_ + at, d_, d_) =
          upper.template selfadjointView<Eigen::Upper>();
    }
    return result;
  }

 protected:
  Index n_covariances() const { return static_cast<Index>(covariances_.size()); }
  Index n_firsts() const { return k_ * (d_ + 1); }
  const Covariance& covariance_of(Index j) const { return covariances_[n_covariances() > 1 ? j : 0]; }

  Index k_;
  Index d_;
  RowMat<double> centres_;  // the means about the origin

 private:
  // One covariance whitens the panel once, and leaves spheres.
  void score_whole_rows(ScoredPanel<T>& panel) const {
    T* scores = panel.scores.feature(0);
    if (n_covariances() == k_) {
      const Ellipsoids<T> shapes{k_, whiteners_.data(), shifts_.data(), offsets_.data()};
      family_kernels<T>().score_ellipsoids(panel.rows.view(), shapes, scores);
    } else {
      panel.scratch.project(panel.rows, view_of(whiteners_.transpose()));
      const Spheres<T> spheres{k_, shifts_.data(), offsets_.data(), halves_.data()};
      family_kernels<T>().score_spheres(panel.scratch.view(), spheres, nullptr, scores);
    }
  }

  void score_rows_with_gaps(ScoredPanel<T>& panel) const {
    Completion completion(d_);
    Col<double> deviation(d_);
    for (Index n = 0; n < panel.rows.count(); ++n) {
      if (!std::isnan(panel.scores.feature(0)[n])) continue;
      for (Index j = 0; j < k_; ++j) {
        for (Index f = 0; f < d_; ++f) deviation[f] = panel.rows.feature(f)[n] - centres_(j, f);
        completion.complete(covariance_of(j), deviation);
        panel.scores.feature(j)[n] = offsets_[j] + static_cast<T>(completion.log_density_from_peak());
      }
    }
  }

  // Puts x - mean for each member in the scratch.
  void gather(ScoredPanel<T>& panel, const Members& members, Index j) const {
    const std::int32_t* rows = members.rows();
    for (Index f = 0; f < d_; ++f) {
      const T* from = panel.rows.feature(f);
      const T centre = static_cast<T>(centres_(j, f));
      T* to = panel.scratch.feature(f);
      for (Index i = 0, count = members.count(); i < count; ++i) to[i] = from[rows[i]] - centre;
    }
    panel.scratch.resize(members.count());
  }

  // Fills the gaps of gathered members, and adds what remains uncertain of them to the scatter.
  void complete(Panel<T>& deviations, const Members& members, Index j, double* scatter) const {
    Completion completion(d_);
    Col<double> deviation(d_);
    for (Index i = 0; i < members.count(); ++i) {
      for (Index f = 0; f < d_; ++f) deviation[f] = deviations.feature(f)[i];
      if (!deviation.hasNaN()) continue;
      completion.complete(covariance_of(j), deviation);
      completion.add_uncertainty(members.weights()(i), {scatter, d_, d_});
      for (Index f = 0; f < d_; ++f) deviations.feature(f)[i] = static_cast<T>(deviation[f]);
    }
  }

  std::vector<Covariance> covariances_;
  Col<double> origin_;
  double log_constant_;
  RowMat<T> whiteners_;
  RowMat<T> shifts_;  // the whitened centres
  Col<T> offsets_;
  Col<T> halves_ = Col<T>::Constant(k_, T(0.5));
};

// With one covariance, the scatter within components is the total one less that of the means. So whole rows
// are summed once, about the origin, in a second set of sums.
template <class T>
class TotalScatterScorer final : public EllipsoidScorer<T> {
  using Base = EllipsoidScorer<T>;
  using Base::centres_;
  using Base::d_;
  using Base::k_;

 public:
  using Base::Base;

  ScorerNeeds needs() const override {
    ScorerNeeds needs = Base::needs();
    needs.n_sums *= 2;
    needs.cost_per_row = (d_ + 4.0) * (1.5 * d_ + 3 * k_);
    return needs;
  }

  void add(ScoredPanel<T>& panel, PanelView<const T> responsibilities, double* sums) const override {
    if (panel.has_gaps) return Base::add(panel, responsibilities, sums);
    double* about_origin = sums + Base::needs().n_sums;
    const PanelView<const T> weighted = panel.weighted.weigh(panel.rows, panel.weights);
    kernels<T>().add_pairs(responsibilities, panel.rows.with_ones(), /*upper=*/false, about_origin);
    kernels<T>().add_pairs(panel.rows.view(), without_first(weighted), /*upper=*/true,
                           about_origin + Base::n_firsts());
  }

  Statistics statistics(const Col<double>& sums) const override {
    Statistics result = Base::statistics(sums.tail(sums.size() / 2));
    Eigen::Map<RowMat<double>> shifts(result.sums.data(), k_, d_);
    Eigen::Map<RowMat<double>> scatter(result.sums.data() + k_ * d_, d_, d_);
    const RowMat<double> before = shifts;
    shifts -= result.counts.asDiagonal() * centres_;
    scatter -= centres_.transpose().lazyProduct(before) + shifts.transpose().lazyProduct(centres_);

    const Statistics with_gaps = Base::statistics(sums.head(sums.size() / 2));
    return {result.counts + with_gaps.counts, result.sums + with_gaps.sums};
  }
};

// Variances, in units of the least one that a column has when the others are known.
struct Ranges {
  double of_shapes = 0;  // the components' own
  double of_means = 0;   // the means' about the heaviest
};

Ranges ranges_of(const RowMat<double>& means, const std::vector<Covariance>& covariances,
                 const Col<double>& weights) {
  const auto offsets = (means.rowwise() - means.row(heaviest_of(weights))).array();
  const Eigen::ArrayXd spans = offsets.square().colwise().maxCoeff();
  Ranges ranges;
  for (const Covariance& covariance : covariances) {
    const Eigen::ArrayXd precisions = covariance.precisions();
    const auto variances = covariance.matrix().diagonal().array();
    ranges.of_shapes = std::max(ranges.of_shapes, (variances * precisions).maxCoeff());
    ranges.of_means = std::max(ranges.of_means, (spans * precisions).maxCoeff());
  }
  return ranges;
}

template <class T>
std::unique_ptr<Scorer<T>> make_scorer(const RowMat<double>& means,
                                       const std::vector<Covariance>& covariances, const Col<double>& weights,
                                       bool by_total_scatter) {
  if (by_total_scatter && covariances.size() == 1) {
    return std::make_unique<TotalScatterScorer<T>>(means, covariances, weights);
  }
  return std::make_unique<EllipsoidScorer<T>>(means, covariances, weights);
}

}  // namespace

std::unique_ptr<Scorer<double>> ellipsoid_scorer(const RowMat<double>& means,
                                                 const std::vector<Covariance>& covariances,
                                                 const Col<double>& weights) {
  const Ranges ranges = ranges_of(means, covariances, weights);
  return make_scorer<double>(means, covariances, weights, ranges.of_means < kWidestTotalScatter);
}

std::unique_ptr<Scorer<float>> float_ellipsoid_scorer(const RowMat<double>& means,
                                                      const std::vector<Covariance>& covariances,
                                                      const Col<double>& weights) {
  const Ranges ranges = ranges_of(means, covariances, weights);
  if (ranges.of_shapes >= kWidestScatter<float> || ranges.of_means >= kFloatVarianceRange) return nullptr;
  for (const Covariance& covariance : covariances) {
    if (!suit_floats(covariance.matrix().diagonal())) return nullptr;
  }
  return make_scorer<float>(means, covariances, weights, ranges.of_means < kWidestScatter<float>);
}

}  // namespace jennrich
