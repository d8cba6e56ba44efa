#include "models/mixture/gaussian.hpp"

#include "moments/panel.hpp"

namespace jennrich {
namespace {

constexpr double kLog2Pi = 1.8378770664093454836;

void check(const Chunk& chunk, const Mixture& mixture) {
  require(mixture.size() > 0 && mixture.means.rows() == mixture.size() &&
              mixture.variances.size() == mixture.size(),
          "a mixture needs as many weights, means and variances");
  require(mixture.means.allFinite() && mixture.weights.allFinite() && mixture.variances.allFinite() &&
              mixture.weights.minCoeff() >= 0 && mixture.weights.sum() > 0 &&
              mixture.variances.minCoeff() > 0,
          "a mixture needs finite means, and positive weights and variances");
  check_rows(chunk.rows, mixture.features(), chunk.weights);
}

// The mixture as the kernels take it: about its heaviest mean, and in units of that component's deviation.
template <class T>
struct Standardised {
  Col<double> origin;
  double scale, log_density_shift;
  RowMat<T> means;
  Col<T> offsets, slopes;

  explicit Standardised(const Mixture& mixture) {
    Index heaviest = 0;
    mixture.weights.maxCoeff(&heaviest);
    const double unit = mixture.variances[heaviest], half_d = mixture.features() / 2.0;
    origin = mixture.means.row(heaviest);
    scale = 1 / std::sqrt(unit);
    log_density_shift = -half_d * (kLog2Pi + std::log(unit));
    means = ((mixture.means.rowwise() - origin.transpose()) * scale).template cast<T>();
    const Eigen::ArrayXd variances = mixture.variances / unit;
    offsets = (mixture.weights.array().max(1e-300).log() - half_d * variances.log()).template cast<T>();
    slopes = (0.5 / variances).template cast<T>();
  }

  Gaussians<T> view() const { return {offsets.size(), means.data(), offsets.data(), slopes.data()}; }
};

// Single precision is twice as fast, and resolves a component unless it is tiny beside the others.
bool suits_floats(const Mixture& mixture) {
  const double widest = (mixture.means.rowwise() - mixture.means.row(0)).rowwise().squaredNorm().maxCoeff();
  return std::max(widest, mixture.variances.maxCoeff()) < 1e6 * mixture.variances.minCoeff();
}

template <class T>
struct Workspace {
  Panel<T> rows, weights, distances, shares, per_row;

  static Index capacity(const Mixture& mixture) {
    return std::min<Index>(Panel<T>::capacity_for(mixture.features() + 2 * mixture.size()), 1024 / sizeof(T));
  }

  Workspace(Index d, Index k, Index capacity)
      : rows(d, capacity),
        weights(1, capacity),
        distances(k, capacity),
        shares(k, capacity),
        per_row(1, capacity) {}

  PanelView<const T> filled(const Panel<T>& panel) const {
    PanelView<const T> view = panel.view();
    view.length = rows.length();
    return view;
  }

  void measure(const Chunk& chunk, Index first, Index count, const Standardised<T>& model) {
    rows.load(chunk.rows, first, count, model.origin.data(), model.scale);
    kernels<T>().distances(rows.view(), model.means.data(), model.means.rows(), distances.feature(0));
  }

  // Leaves the log densities in `per_row`.
  void share(const Standardised<T>& model) {
    kernels<T>().posteriors(filled(distances), model.view(), weights.feature(0), shares.feature(0),
                            per_row.feature(0));
  }
};

double cost_per_row(const Mixture& mixture) { return (mixture.features() + 8.0) * (mixture.size() + 4); }

template <class T>
std::optional<MixtureSums> try_expectation(Team& team, const Chunk& chunk, const Mixture& mixture) {
  const Standardised<T> model(mixture);
  const Index d = mixture.features(), k = mixture.size(), capacity = Workspace<T>::capacity(mixture);
  const Index n_pairs = k * (d + 1), n_sums = n_pairs + k + 1;
  double weight_unit = chunk.weights.data ? 1e-300 : 1;
  for (Index n = 0; n < chunk.weights.shape[0]; ++n) weight_unit = std::max(weight_unit, chunk.weights(n));

  Col<double> total = Col<double>::Zero(n_sums);
  for_each_panel(
      team, row_count(chunk.rows), capacity, cost_per_row(mixture), n_sums,
      [&] { return std::pair(Workspace<T>(d, k, capacity), Buffer<double>(n_sums)); },
      [&](auto& state, Index first, Index count) {
        auto& [work, sums] = state;
        work.measure(chunk, first, count, model);
        work.weights.load_weights(chunk.weights, first, count, 1 / weight_unit);
        work.share(model);
        const Kernels<T>& kernel = kernels<T>();
        kernel.add_pairs(work.filled(work.shares), work.rows.with_ones(), false, sums.data());
        kernel.add_row_dots(work.filled(work.shares), work.filled(work.distances), sums.data() + n_pairs);
        kernel.add_row_dots(work.filled(work.per_row), work.weights.view(), sums.data() + n_pairs + k);
      },
      [&](auto& state) { state.second.drain_into(total.data()); });
  if (!total.allFinite()) return std::nullopt;

  total *= weight_unit;
  const Eigen::Map<RowMat<double>> pairs(total.data(), k, d + 1);
  const Col<double> counts = pairs.col(0);
  const RowMat<double> centres = (mixture.means.rowwise() - model.origin.transpose());
  return MixtureSums{total[n_sums - 1] + counts.sum() * model.log_density_shift, counts,
                     pairs.rightCols(d) / model.scale - counts.asDiagonal() * centres,
                     total.segment(n_pairs, k) / model.scale / model.scale};
}

MixtureSums expectation(Team& team, const Chunk& chunk, const Mixture& mixture) {
  std::optional<MixtureSums> sums;
  if (suits_floats(mixture)) sums = try_expectation<float>(team, chunk, mixture);
  if (!sums) sums = try_expectation<double>(team, chunk, mixture);
  if (!sums) refuse_values(chunk.rows, chunk.first_row);
  return std::move(*sums);
}

}  // namespace

MixtureSums expectation(const Chunk& chunk, const Mixture& mixture, const Execution& execution) {
  check(chunk, mixture);
  Team team(execution);
  return expectation(team, chunk, mixture);
}

MixtureFit maximisation(const Mixture& mixture, const MixtureSums& sums, const VarianceRule& rule) {
  const double total = sums.counts.sum(), d = 1.0 * mixture.features();
  require(total > 0, "there are no rows of positive weight");
  const Eigen::ArrayXd counts = sums.counts.array().max(1e-15 * total), shares = counts / counts.sum();
  const RowMat<double> moves = counts.inverse().matrix().asDiagonal() * sums.shifts;
  const Eigen::ArrayXd before = sums.squares.array() / counts / d;
  const Eigen::ArrayXd spreads = (before - moves.rowwise().squaredNorm().array() / d).max(1e-7 * before);
  const double pooled = (shares * spreads).sum();
  // The floor is relative, so that it means the same in any unit. An empty component stays usable.
  const Eigen::ArrayXd variances = (sums.counts.array() < (rule.shared ? HUGE_VAL : 1e-15 * total))
                                       .select(pooled, spreads)
                                       .max(std::max(1e-10 * pooled, rule.least));

  const Eigen::ArrayXd old_variances = mixture.variances, old_shares = mixture.weights.array().max(1e-300);
  const Eigen::ArrayXd gains =
      (shares / old_shares).log() +
      d / 2 * ((old_variances / variances).log() + before / old_variances - spreads / variances);
  const double gain = (shares * gains).sum();
  return {{shares, mixture.means + moves, variances}, sums.log_likelihood / total + gain, gain, 1};
}

MixtureFit run_em(const Chunk& chunk, Mixture mixture, const VarianceRule& rule, int max_iter, double tol,
                  const Execution& execution) {
  check(chunk, mixture);
  Team team(execution);
  for (int n_iter = 1;; ++n_iter) {
    MixtureFit fit = maximisation(mixture, expectation(team, chunk, mixture), rule);
    fit.n_iter = n_iter;
    if (n_iter >= max_iter || std::abs(fit.gain) < tol) return fit;
    mixture = std::move(fit.mixture);
  }
}

void predict(const Chunk& chunk, const Mixture& mixture, const Predictions& out, const Execution& execution) {
  check(chunk, mixture);
  const Standardised<double> model(mixture);
  const Index d = mixture.features(), k = mixture.size(), n_rows = row_count(chunk.rows);
  const Index capacity = std::min(Workspace<double>::capacity(mixture), round_up(n_rows + 1, kPadding));
  std::atomic<bool> finite{true};
  Team team(execution);
  for_each_panel(
      team, n_rows, capacity, cost_per_row(mixture), 0,
      [&] { return std::pair(Workspace<double>(d, k, capacity), Buffer<std::int32_t>(capacity)); },
      [&](auto& state, Index first, Index count) {
        auto& [work, labels] = state;
        work.measure(chunk, first, count, model);
        if (!Eigen::Map<Col<double>>(work.distances.feature(0), count).allFinite()) finite = false;
        double* per_row = work.per_row.feature(0);
        if (out.labels) {
          kernels<double>().rank_components(work.filled(work.distances), model.view(), labels.data(),
                                            per_row);
          std::copy_n(labels.data(), count, out.labels + first);
          if (out.margins) std::copy_n(per_row, count, out.margins + first);
        }
        if (!out.probabilities && !out.log_densities) return;
        work.weights.load_weights({}, first, count);
        work.share(model);
        for (Index n = 0; out.log_densities && n < count; ++n)
          out.log_densities[first + n] = per_row[n] + model.log_density_shift;
        for (Index n = 0; out.probabilities && n < count; ++n) {
          for (Index j = 0; j < k; ++j) out.probabilities[(first + n) * k + j] = work.shares.feature(j)[n];
        }
      },
      [](auto&) {});
  if (!finite) refuse_values(chunk.rows, chunk.first_row);
}

}  // namespace jennrich
