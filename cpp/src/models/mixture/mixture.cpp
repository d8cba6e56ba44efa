#include "models/mixture/mixture.hpp"

#include "models/squarem.hpp"

namespace jennrich {
namespace {

// One worker's panel, on its way from rows to responsibilities.
template <class T>
class Workspace {
 public:
  Workspace(const ScorerNeeds& needs, Index capacity, Purpose purpose)
      : panel(needs, capacity, purpose), log_densities_(1, capacity) {}

  // Turns the scores into responsibilities, each times its row's weight and `scale`.
  void normalise(VectorView<double> weights, Index first, double scale = 1) {
    panel.weights.load_weights(weights, first, panel.rows.count(), scale);
    kernels<T>().softmax(scores(), panel.weights.feature(0), panel.scores.feature(0),
                         log_densities_.feature(0));
  }

  PanelView<const T> scores() const { return panel.written(panel.scores); }
  PanelView<const T> responsibilities() const { return scores(); }
  PanelView<const T> log_densities() const { return panel.written(log_densities_); }
  PanelView<const T> weights() const { return panel.weights.view(); }

  // The weighted sum of what the log densities lack of `least`.
  double shortfall(T least) const {
    using Values = Eigen::Map<const Eigen::ArrayX<T>>;
    const Values densities(log_densities().data, panel.rows.count());
    return ((least - densities).max(T(0)) * Values(weights().data, panel.rows.count())).sum();
  }

  ScoredPanel<T> panel;

 private:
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
std::optional<Expectation> try_expectation(Team& team, const Scorer<T>& scorer, double least_plausible,
                                           const Chunk& chunk) {
  const ScorerNeeds needs = scorer.needs();
  const Index capacity = ScoredPanel<T>::capacity_for(needs);
  const Index n_sums = needs.n_sums + 2;  // the family's, the log-likelihood and the misfit
  const T least_score = static_cast<T>(least_plausible - scorer.log_constant());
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
        worker.sums[needs.n_sums + 1] += work.shortfall(least_score);
      },
      [&](Worker& worker) { worker.sums.drain_into(total.data()); });
  if (!total.allFinite()) return std::nullopt;

  total *= weight_unit;
  Statistics statistics = scorer.statistics(total.head(needs.n_sums));
  const double log_likelihood = total[needs.n_sums] + statistics.counts.sum() * scorer.log_constant();
  return Expectation{log_likelihood, std::move(statistics), total[needs.n_sums + 1]};
}

Expectation expectation(Team& team, const Family& family, const Mixture& mixture, const Chunk& chunk) {
  const double least = family.least_plausible(mixture.components, mixture.weights);
  std::optional<Expectation> expected;
  if (const auto fast = family.float_scorer(mixture.components, mixture.weights)) {
    expected = try_expectation(team, *fast, least, chunk);
  }
  if (!expected)
    expected = try_expectation(team, *family.scorer(mixture.components, mixture.weights), least, chunk);
  if (!expected) refuse_values(chunk.rows, chunk.first_row, family.gaps());
  return std::move(*expected);
}

// c + x (a - c) + y (b - c), if that is a mixture.
std::optional<Mixture> combined(const Family& family, const Mixture& a, const Mixture& b, const Mixture& c,
                                double x, double y) {
  const auto mix = [&](const auto& first, const auto& second, const auto& third) {
    return (third + x * (first - third) + y * (second - third)).eval();
  };
  Mixture result{mix(a.weights, b.weights, c.weights),
                 {mix(a.components.means, b.components.means, c.components.means),
                  mix(a.components.dispersions, b.components.dispersions, c.components.dispersions),
                  mix(a.components.tied, b.components.tied, c.components.tied)}};
  try {
    check_mixture(family, result);
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
  return result;
}

// One worker's part in `predict`.
class Predictor {
 public:
  Predictor(const Scorer<double>& scorer, Index capacity)
      : scorer_(scorer),
        work_(scorer.needs(), capacity, Purpose::kScores),
        labels_(capacity),
        margins_(capacity) {}

  // Returns whether each row could be scored.
  bool predict(const Rows& rows, Index first, Index count, const Predictions& out) {
    scorer_.score(rows, first, count, work_.panel);
    const bool are_finite = Eigen::Map<const Col<double>>(work_.scores().data, count).allFinite();
    if (!are_finite) give_up_on_far_rows(count);
    if (out.labels) {
      kernels<double>().arg_max(work_.scores(), labels_.data(), margins_.data());
      std::copy_n(labels_.data(), count, out.labels + first);
      if (out.margins) std::copy_n(margins_.data(), count, out.margins + first);
    }
    if (out.log_densities || out.probabilities) work_.normalise({}, first);
    if (out.log_densities) write_log_densities(count, out.log_densities + first);
    if (out.probabilities) write_probabilities(count, out.probabilities + first * work_.scores().features);
    return are_finite;
  }

 private:
  // A row whose distance overflows is as unlikely as a double can say, under every component alike.
  void give_up_on_far_rows(Index count) {
    constexpr double kLeastScore = -1e300;  // millions of them still have a sum
    Panel<double>& scores = work_.panel.scores;
    for (Index n = 0; n < count; ++n) {
      if (std::isfinite(scores.feature(0)[n])) continue;
      for (Index j = 0; j < work_.scores().features; ++j) scores.feature(j)[n] = kLeastScore;
    }
  }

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
  return {{weights, std::move(best.components)},
          gain,
          expected.log_likelihood / total + gain,
          expected.misfit / total};
}

MixtureRun fit_mixture(const Family& family, const Mixture& start,
                       const std::function<Expectation(const Mixture&)>& expect, const EmOptions& options) {
  check_mixture(family, start);
  require(options.max_iter > 0, "EM needs at least one step");
  const auto advance = [&](const Mixture& from) { return maximisation(family, from, expect(from)); };
  if (options.to_optimum) {
    const auto combine = [&](const auto&... arguments) { return combined(family, arguments...); };
    Squarem<Mixture, MixtureStep> squarem(start, advance, combine, options.tol, options.creeps);
    const Convergence convergence = run_em([&] { return squarem.step(); }, options.max_iter, options.tol);
    return {squarem.last(), convergence, squarem.creeps()};
  }
  MixtureStep last{start};
  const auto step = [&] {
    last = advance(last.parameters);
    return last.gain;
  };
  const Convergence convergence = run_em(step, options.max_iter, options.tol);
  return {std::move(last), convergence, options.creeps};
}

MixtureRun fit_mixture(const Family& family, const Mixture& start, const Chunk& chunk,
                       const EmOptions& options, const Execution& execution) {
  check_rows(chunk.rows, check_mixture(family, start), chunk.weights);
  Team team(execution);
  const auto expect = [&](const Mixture& mixture) { return expectation(team, family, mixture, chunk); };
  return fit_mixture(family, start, expect, options);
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
  if (!is_clean) check_finite(chunk.rows, chunk.first_row, family.gaps());
}

}  // namespace jennrich
