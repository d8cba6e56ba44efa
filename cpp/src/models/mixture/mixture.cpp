#include "models/mixture/mixture.hpp"

namespace jennrich {
namespace {

// One worker's panel, on its way from rows to responsibilities.
template <class T>
class Workspace {
 public:
  Workspace(const ScorerNeeds& needs, Index capacity, Purpose purpose)
      : panel(needs, capacity, purpose), weights_(1, capacity), log_densities_(1, capacity) {}

  // Turns the scores into responsibilities, each times its row's weight and `scale`.
  void normalise(VectorView<double> weights, Index first, double scale = 1) {
    weights_.load_weights(weights, first, panel.rows.count(), scale);
    kernels<T>().softmax(scores(), weights_.feature(0), panel.scores.feature(0), log_densities_.feature(0));
  }

  PanelView<const T> scores() const { return panel.written(panel.scores); }
  PanelView<const T> responsibilities() const { return scores(); }
  PanelView<const T> log_densities() const { return panel.written(log_densities_); }
  PanelView<const T> weights() const { return weights_.view(); }

  ScoredPanel<T> panel;

 private:
  Panel<T> weights_;
  Panel<T> log_densities_;
};

// In units of this, weights of any size fit in a float.
double heaviest_weight(const Chunk& chunk) {
  if (!chunk.is_weighted()) return 1;
  double heaviest = std::numeric_limits<double>::min();
  for (Index n = 0; n < chunk.weights.shape[0]; ++n) heaviest = std::max(heaviest, chunk.weights(n));
  return heaviest;
}

// Nothing if a sum is not finite in this precision.
template <class T>
std::optional<Expectation> try_expectation(Team& team, const Scorer<T>& scorer, const Chunk& chunk) {
  const ScorerNeeds needs = scorer.needs();
  const Index capacity = ScoredPanel<T>::capacity_for(needs);
  const Index n_sums = needs.n_sums + 1;  // the family's, then the log-likelihood
  const double weight_unit = heaviest_weight(chunk);
  struct Worker {
    Workspace<T> work;
    Buffer<double> sums;
  };

  Col<double> total = Col<double>::Zero(n_sums);
  for_each_panel(
      team, row_count(chunk.rows), capacity, needs.cost_per_row, n_sums,
      [&] { return Worker{{needs, capacity, Purpose::kSums}, Buffer<double>(n_sums)}; },
      [&](Worker& worker, Index first, Index count) {
        Workspace<T>& work = worker.work;
        scorer.score(chunk.rows, first, count, work.panel);
        work.normalise(chunk.weights, first, 1 / weight_unit);
        scorer.add(work.panel, work.responsibilities(), worker.sums.data());
        kernels<T>().add_row_dots(work.log_densities(), work.weights(), &worker.sums[needs.n_sums]);
      },
      [&](Worker& worker) { worker.sums.drain_into(total.data()); });
  if (!total.allFinite()) return std::nullopt;

  total *= weight_unit;
  Statistics statistics = scorer.statistics(total.head(needs.n_sums));
  const double log_likelihood = total[needs.n_sums] + statistics.counts.sum() * scorer.log_constant();
  return Expectation{log_likelihood, std::move(statistics)};
}

Expectation expectation(Team& team, const Family& family, const Mixture& mixture, const Chunk& chunk) {
  std::optional<Expectation> expected;
  if (const auto fast = family.float_scorer(mixture.components, mixture.weights)) {
    expected = try_expectation(team, *fast, chunk);
  }
  if (!expected) expected = try_expectation(team, *family.scorer(mixture.components, mixture.weights), chunk);
  if (!expected) refuse_values(chunk.rows, chunk.first_row);
  return std::move(*expected);
}

// One worker's part in `predict`.
class Predictor {
 public:
  Predictor(const Scorer<double>& scorer, Index capacity)
      : scorer_(scorer),
        work_(scorer.needs(), capacity, Purpose::kScores),
        labels_(capacity),
        margins_(capacity) {}

  // False if a row must be refused.
  bool predict(const Rows& rows, Index first, Index count, const Predictions& out) {
    scorer_.score(rows, first, count, work_.panel);
    if (!Eigen::Map<const Col<double>>(work_.scores().data, count).allFinite()) return false;
    if (out.labels) {
      kernels<double>().arg_max(work_.scores(), labels_.data(), margins_.data());
      std::copy_n(labels_.data(), count, out.labels + first);
      if (out.margins) std::copy_n(margins_.data(), count, out.margins + first);
    }
    if (out.log_densities || out.probabilities) work_.normalise({}, first);
    if (out.log_densities) write_log_densities(count, out.log_densities + first);
    if (out.probabilities) write_probabilities(count, out.probabilities + first * work_.scores().features);
    return true;
  }

 private:
  void write_log_densities(Index count, double* out) const {
    const double* partial = work_.log_densities().data;
    const double constant = scorer_.log_constant();
    for (Index n = 0; n < count; ++n) out[n] = partial[n] + constant;
  }

  void write_probabilities(Index count, double* out) const {
    const PanelView<const double> found = work_.responsibilities();
    for (Index n = 0; n < count; ++n) {
      for (Index j = 0; j < found.features; ++j)
        out[n * found.features + j] = found.data[j * found.stride + n];
    }
  }

  const Scorer<double>& scorer_;
  Workspace<double> work_;
  Buffer<std::int32_t> labels_;
  Buffer<double> margins_;
};

}  // namespace

Index check_mixture(const Family& family, const Mixture& mixture) {
  const Components& components = mixture.components;
  require(mixture.size() > 0 && components.size() == mixture.size() &&
              components.dispersions.rows() == mixture.size(),
          "a mixture needs as many weights, means and variances");
  require(mixture.weights.allFinite() && mixture.weights.minCoeff() >= 0 && mixture.weights.sum() > 0,
          "a mixture needs finite, positive weights");
  return family.check(components);
}

Index n_parameters(const Family& family, Index n_components, Index n_features) {
  return n_components - 1 + family.n_parameters(n_components, n_features);
}

Expectation expectation(const Family& family, const Mixture& mixture, const Chunk& chunk,
                        const Execution& execution) {
  check_rows(chunk.rows, check_mixture(family, mixture), chunk.weights);
  Team team(execution);
  return expectation(team, family, mixture, chunk);
}

MixtureStep maximisation(const Family& family, const Mixture& mixture, const Expectation& expected) {
  const Statistics& statistics = expected.statistics;
  const double total = statistics.counts.sum();
  require(statistics.counts.size() == mixture.size(), "the statistics are not those of this mixture");
  require(total > 0, "there are no rows of positive weight");
  const Eigen::ArrayXd counts = statistics.positive_counts();
  const Col<double> weights = counts / counts.sum();
  Maximised best = family.maximise(mixture.components, statistics);

  // The rise in the expected log-likelihood of rows and labels, which the likelihood's own rise exceeds.
  const Eigen::ArrayXd gains = log_weights(weights) - log_weights(mixture.weights) + best.gains.array();
  const double gain = (weights.array() * gains).sum();
  return {{weights, std::move(best.components)}, gain, expected.log_likelihood / total + gain};
}

MixtureRun fit_mixture(const Family& family, const Mixture& start, const Chunk& chunk, int max_iter,
                       double tol, const Execution& execution) {
  check_rows(chunk.rows, check_mixture(family, start), chunk.weights);
  require(max_iter > 0, "EM needs at least one step");
  Team team(execution);
  MixtureStep last{start};
  const auto step = [&] {
    last = maximisation(family, last.mixture, expectation(team, family, last.mixture, chunk));
    return last.gain;
  };
  const Convergence convergence = run_em(step, max_iter, tol);
  return {std::move(last), convergence};
}

void predict(const Family& family, const Mixture& mixture, const Chunk& chunk, const Predictions& out,
             const Execution& execution) {
  check_rows(chunk.rows, check_mixture(family, mixture), chunk.weights);
  const auto scorer = family.scorer(mixture.components, mixture.weights);
  const ScorerNeeds needs = scorer->needs();
  const Index n_rows = row_count(chunk.rows);
  // A few rows should not pay for clearing a whole panel.
  const Index capacity = std::min(ScoredPanel<double>::capacity_for(needs), round_up(n_rows + 1, kPadding));
  std::atomic<bool> is_clean{true};
  Team team(execution);
  for_each_panel(
      team, n_rows, capacity, needs.cost_per_row, 0, [&] { return Predictor(*scorer, capacity); },
      [&](Predictor& predictor, Index first, Index count) {
        if (!predictor.predict(chunk.rows, first, count, out)) is_clean = false;
      },
      [](Predictor&) {});
  if (!is_clean) refuse_values(chunk.rows, chunk.first_row);
}

}  // namespace jennrich
