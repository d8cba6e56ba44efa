// A second family, to prove that the models need nothing but the interface: independent Poisson counts.
#pragma once

#include "families/bisect.hpp"
#include "families/family.hpp"

namespace jennrich::testing {

// A score is x . log(rates) - sum(rates) + log(weight) - sum(log(x!)).
class PoissonScorer : public Scorer<double> {
 public:
  PoissonScorer(const Components& components, const Col<double>& weights)
      : k_(components.size()),
        d_(components.means.cols()),
        slopes_(components.means.array().log()),
        offsets_(log_weights(weights) - components.means.rowwise().sum().array()),
        origin_(Col<double>::Zero(d_)) {}

  ScorerNeeds needs() const override { return {k_, d_, 0, k_ * (d_ + 1), 20.0 * k_ * d_}; }

  void score(const Rows& rows, Index first, Index count, ScoredPanel<double>& panel) const override {
    panel.rows.load(rows, first, count, origin_.data());
    panel.scores.project(panel.rows, view_of(slopes_.transpose()));
    for (Index n = 0; n < count; ++n) {
      double log_factorials = 0;
      for (Index f = 0; f < d_; ++f) log_factorials += std::log(std::tgamma(panel.rows.feature(f)[n] + 1));
      for (Index j = 0; j < k_; ++j) panel.scores.feature(j)[n] += offsets_[j] - log_factorials;
    }
  }

  void add(ScoredPanel<double>& panel, PanelView<const double> responsibilities,
           double* sums) const override {
    kernels<double>().add_pairs(responsibilities, panel.rows.with_ones(), /*upper=*/false, sums);
  }

  Statistics statistics(const Col<double>& sums) const override {
    const Eigen::Map<const RowMat<double>> pairs(sums.data(), k_, d_ + 1);
    return {pairs.col(0), pairs.rightCols(d_).reshaped()};
  }

 private:
  Index k_;
  Index d_;
  RowMat<double> slopes_;
  Col<double> offsets_;
  Col<double> origin_;
};

class Poisson : public Family {
 public:
  static Components with_rates(const RowMat<double>& rates) {
    constexpr double kLeastRate = 1e-9;  // keeps the logarithms finite
    return {rates.cwiseMax(kLeastRate), RowMat<double>(rates.rows(), 0)};
  }

  Index check(const Components& components) const override {
    require(components.means.minCoeff() > 0, "rates must be positive");
    return components.means.cols();
  }

  Index n_parameters(Index n_components, Index n_features) const override {
    return n_components * n_features;
  }

  std::unique_ptr<Scorer<double>> scorer(const Components& components,
                                         const Col<double>& weights) const override {
    return std::make_unique<PoissonScorer>(components, weights);
  }

  Maximised maximise(const Components& old, const Statistics& statistics) const override {
    const Mat<double> sums = statistics.sums.reshaped(old.size(), old.means.cols());
    Maximised best{with_rates(sums.array().colwise() / statistics.positive_counts()),
                   Col<double>(old.size())};
    for (Index j = 0; j < old.size(); ++j)
      best.gains[j] = divergence(best.components.means.row(j), old.means.row(j));
    return best;
  }

  std::optional<Split> split(const Components& components, Index j, const Chunk& chunk,
                             const std::vector<Index>& members, Random& random) const override {
    const Cluster cluster(chunk, members, components.means.row(j),
                          Eigen::ArrayXd::Ones(components.means.cols()));
    const std::optional<Bisection> cut = cluster.cut(cluster.along_widest_direction(random));
    if (!cut) return std::nullopt;
    const Components halves = with_rates(cut->means);
    return Split{halves, cut->fraction, merge_loss(halves, 0, 1, cut->fraction), cut->between.squaredNorm()};
  }

  void merge(Components& components, Index i, Index j, double fraction) const override {
    components.means.row(i) = fraction * components.means.row(i) + (1 - fraction) * components.means.row(j);
  }

  double merge_loss(const Components& components, Index i, Index j, double fraction) const override {
    Components pair = components.pick({i, j});
    merge(pair, 0, 1, fraction);
    return fraction * divergence(components.means.row(i), pair.means.row(0)) +
           (1 - fraction) * divergence(components.means.row(j), pair.means.row(0));
  }

 private:
  // Kullback and Leibler's.
  static double divergence(const Eigen::RowVectorXd& from, const Eigen::RowVectorXd& to) {
    return (from.array() * (from.array() / to.array()).log() - from.array() + to.array()).sum();
  }
};

}  // namespace jennrich::testing
