#include "models/mixture/moves.hpp"

#include <numeric>

namespace jennrich {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Cutting off too few rows for a component is worth it only for outliers: if it gains this log-likelihood for
// each feature.
constexpr double kOutlierGain = 10;
// A cut sweeps its rows about ten times, at a quarter of the speed of a matrix product.
constexpr double kCutCost = 40;

// Counts are soft, so they are rounded.
double too_few_rows(const Family& family, const Mixture& mixture) {
  return family.least_rows(mixture.components.means.cols()) - 0.5;
}

std::vector<Index> indices_of(const Mixture& mixture) {
  std::vector<Index> indices(mixture.size());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

void remove(std::vector<Index>& indices, Index j) {
  indices.erase(std::find(indices.begin(), indices.end(), j));
}

// The first of the `indices` at which `value` is least.
template <class Value>
Index arg_min(const std::vector<Index>& indices, Value value) {
  Index best = indices.front();
  double least = kInfinity;
  for (const Index j : indices) {
    const double found = value(j);
    if (found >= least) continue;
    best = j;
    least = found;
  }
  return best;
}

Mixture keep(const Mixture& mixture, const std::vector<Index>& kept) {
  const Col<double> weights = mixture.weights(picks(kept));
  return {weights / weights.sum(), mixture.components.pick(kept)};
}

Widened widen_collapsed(const Family& family, const Mixture& mixture, double n_rows) {
  check_mixture(family, mixture);
  const Mask has_few_rows = mixture.weights.array() * n_rows < too_few_rows(family, mixture);
  return family.widen_collapsed(mixture.components, mixture.weights, has_few_rows);
}

// For each component, the rows of positive weight that it is the likeliest source of.
std::vector<std::vector<Index>> members_of(const Family& family, const Mixture& mixture, const Chunk& sample,
                                           const Execution& execution) {
  std::vector<std::int64_t> labels(row_count(sample.rows));
  predict(family, mixture, sample, {labels.data()}, execution);
  std::vector<std::vector<Index>> members(mixture.size());
  for (Index n = 0; n < Index(labels.size()); ++n) {
    if (sample.weight(n) > 0) members[labels[n]].push_back(n);
  }
  return members;
}

// One for each component. One that cannot be cut offers two copies of itself, as a last resort.
std::vector<Split> propose_splits(const Family& family, const Mixture& mixture, const Chunk& sample,
                                  std::uint64_t seed, const Execution& execution) {
  const Index k = mixture.size();
  const std::vector<std::vector<Index>> members = members_of(family, mixture, sample, execution);
  const double n_values = 1.0 * row_count(sample.rows) * feature_count(sample.rows);
  const Blocks blocks = Blocks::of_work(k, kCutCost * n_values / k);
  std::vector<Split> splits(k);
  Team team(execution);
  team.for_each(blocks.count(), [&](Index block, int) {
    for (Index j = blocks.begin(block); j < blocks.end(block); ++j) {
      Random random(seed + j);
      std::optional<Split> found;
      if (members[j].size() >= 2) found = family.split(mixture.components, j, sample, members[j], random);
      splits[j] = found ? std::move(*found) : Split{mixture.components.pick({j, j}), 0.5, -kInfinity, 0};
    }
  });
  return splits;
}

double merit(const Family& family, const Mixture& mixture, Index j, const Split& split, SplitBy by,
             double n_rows) {
  const double weight = mixture.weights[j];
  const double gain = weight * split.net_gain();
  const double smaller_half = weight * std::min(split.fraction, 1 - split.fraction);
  const bool is_worth_outliers = gain * n_rows >= kOutlierGain * mixture.components.means.cols();
  if (smaller_half * n_rows < too_few_rows(family, mixture) && !is_worth_outliers) return -kInfinity;
  return by == SplitBy::kWidth ? weight * split.narrowing : gain;
}

// Component i's part of the pair's weight.
double fraction_of(const Mixture& mixture, Index i, Index j) {
  return mixture.weights[i] / (mixture.weights[i] + mixture.weights[j]);
}

// The log-likelihood that each pair would lose as one component. It also saves the label that parts them.
RowMat<double> join_losses(const Family& family, const Mixture& mixture, MatrixView<double> handicaps) {
  const Index k = mixture.size();
  RowMat<double> losses = RowMat<double>::Constant(k, k, kInfinity);
  for (Index i = 0; i < k; ++i) {
    checkpoint();
    for (Index j = i + 1; j < k; ++j) {
      const double weight = mixture.weights[i] + mixture.weights[j];
      const double fraction = fraction_of(mixture, i, j);
      const double loss = family.merge_loss(mixture.components, i, j, fraction) - label_entropy(fraction);
      losses(i, j) = weight * (loss + handicaps(i, j));
      losses(j, i) = weight * (loss + handicaps(j, i));
    }
  }
  return losses;
}

// Each row's likeliest component, and its log-odds against the runner-up.
struct Ranking {
  Ranking(const Family& family, const Mixture& mixture, const Chunk& sample, const Execution& execution)
      : labels(row_count(sample.rows)), margins(labels.size()) {
    predict(family, mixture, sample, {labels.data(), margins.data()}, execution);
  }

  Eigen::ArrayX<std::int64_t> labels;
  Eigen::ArrayXd margins;
};

// The log-likelihood that each component's rows would lose by going to their runners-up.
Col<double> drop_losses(const Family& family, const Mixture& mixture, const Chunk& sample,
                        const Execution& execution) {
  const Ranking ranking(family, mixture, sample, execution);
  Col<double> losses = Col<double>::Zero(mixture.size());
  for (Index n = 0; n < ranking.labels.size(); ++n)
    losses[ranking.labels[n]] += sample.weight(n) * ranking.margins[n];
  return losses;
}

}  // namespace

Mixture split(const Family& family, const Mixture& mixture, const Chunk& sample, double n_rows,
              const SplitChoice& choice, const Execution& execution) {
  const Index k = mixture.size();
  require(choice.n_splits >= 0 && choice.n_splits <= k && choice.boosts.size() == k, "cannot split ",
          choice.n_splits, " of ", k, " components");
  const std::vector<Split> splits = propose_splits(family, mixture, sample, choice.seed, execution);
  Col<double> merits = choice.boosts;
  for (Index j = 0; j < k; ++j) {
    merits[j] *= merit(family, mixture, j, splits[j], choice.by, n_rows);
  }
  const Eigen::ArrayX<Index> order = descending_order(merits);
  std::vector<Index> chosen(order.data(), order.data() + choice.n_splits);
  std::sort(chosen.begin(), chosen.end());

  // Each chosen component moves to the end, twice over, and there gives way to its halves.
  std::vector<Index> parents = indices_of(mixture);
  for (const Index j : chosen) {
    remove(parents, j);
    parents.insert(parents.end(), {j, j});
  }
  Mixture result{mixture.weights(picks(parents)), mixture.components.pick(parents)};
  Index at = k - choice.n_splits;
  for (const Index j : chosen) {
    result.weights[at] *= splits[j].fraction;
    result.weights[at + 1] *= 1 - splits[j].fraction;
    result.components.means.middleRows(at, 2) = splits[j].halves.means;
    result.components.dispersions.middleRows(at, 2) = splits[j].halves.dispersions;
    at += 2;
  }
  family.retie(mixture.components, mixture.weights, result.components, result.weights);
  return result;
}

Mixture join(const Family& family, const Mixture& apart, Index count, MatrixView<double> handicaps) {
  Mixture mixture = apart;
  check_mixture(family, mixture);
  const Index k = mixture.size();
  require(2 * count <= k && handicaps.shape == std::array{k, k}, "cannot join ", count, " pairs of ", k,
          " components");
  const RowMat<double> losses = join_losses(family, mixture, handicaps);
  std::vector<Index> kept = indices_of(mixture);
  std::vector<Index> unpaired = kept;
  const auto partner = [&](Index i) { return arg_min(unpaired, [&](Index j) { return losses(i, j); }); };
  for (Index done = 0; done < count; ++done) {
    checkpoint();
    const Index i = arg_min(unpaired, [&](Index first) { return losses(first, partner(first)); });
    remove(unpaired, i);
    const Index j = partner(i);
    remove(unpaired, j);
    remove(kept, j);
    family.merge(mixture.components, i, j, fraction_of(mixture, i, j));
    mixture.weights[i] += mixture.weights[j];
  }
  Mixture result = keep(mixture, kept);
  family.retie(apart.components, apart.weights, result.components, result.weights);
  return result;
}

Mixture drop(const Family& family, const Mixture& mixture, const Chunk& sample, double n_rows, Index count,
             const Execution& execution) {
  require(count < mixture.size(), "cannot drop ", count, " of ", mixture.size(), " components");
  // As it stands, a collapsed component would look indispensable to its few rows, and could take no others.
  const Mixture wide = widened(family, mixture, n_rows);
  Col<double> losses = drop_losses(family, wide, sample, execution);
  std::vector<Index> kept = indices_of(mixture);
  for (Index done = 0; done < count; ++done) {
    const Index dropped = arg_min(kept, [&](Index j) { return losses[j]; });
    remove(kept, dropped);
    // Each of two twins looks useless beside the other, so dropping one protects its nearest neighbour.
    const Index nearest =
        arg_min(kept, [&](Index j) { return family.merge_loss(wide.components, j, dropped, 0.5); });
    losses[nearest] = kInfinity;
  }
  return keep(wide, kept);
}

double label_cost(const Family& family, const Mixture& mixture, const Chunk& sample,
                  const Execution& execution) {
  // Beyond this margin, a row's cost is lost in the rounding of the others'.
  constexpr double kCertain = 20;
  const Ranking ranking(family, mixture, sample, execution);
  double cost = 0;
  double weight = 0;
  for (Index n = 0; n < ranking.margins.size(); ++n) {
    weight += sample.weight(n);
    if (ranking.margins[n] < kCertain) cost += sample.weight(n) * std::log1p(std::exp(-ranking.margins[n]));
  }
  return cost / weight;
}

Mixture widened(const Family& family, const Mixture& mixture, double n_rows) {
  return {mixture.weights, widen_collapsed(family, mixture, n_rows).components};
}

// A point is valued at the pooled spread, which any split of the others narrows. So that this earns nothing,
// the point also pays for a label as they do on average, in place of its own.
double collapse_reward(const Family& family, const Mixture& mixture, double n_rows) {
  const Widened wide = widen_collapsed(family, mixture, n_rows);
  const double reward = mixture.weights.dot(wide.rewards);
  const Eigen::ArrayXd of_points = wide.is_point.select(mixture.weights.array(), 0);
  const Eigen::ArrayXd of_others = mixture.weights.array() - of_points;
  if (!wide.is_point.any() || of_others.sum() == 0) return reward;
  const Eigen::ArrayXd logs = log_weights(mixture.weights);
  return reward + (of_points * (logs - (of_others * logs).sum() / of_others.sum())).sum();
}

}  // namespace jennrich
