#include "models/mixture/moves.hpp"

#include <numeric>

namespace jennrich {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Two rows or fewer say nothing of a component's spread. Counts are soft, hence the half.
constexpr double kFewRows = 2.5;
// Cutting off so few rows is worth it only for outliers: if it gains this log-likelihood for each feature.
constexpr double kOutlierGain = 10;
// A cut sweeps its rows about ten times, at a quarter of the speed of a matrix product.
constexpr double kCutCost = 40;

// Of a label that says on which side a row lies.
double entropy(double fraction) {
  double total = 0;
  for (const double part : {fraction, 1 - fraction}) {
    if (part > 0) total -= part * std::log(part);
  }
  return total;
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
  const Mask has_few_rows = mixture.weights.array() * n_rows < kFewRows;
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

double merit(const Split& split, double weight, SplitBy by, double n_rows, Index n_features) {
  const double gain = weight * (split.gain - entropy(split.fraction));
  const double smaller_half = weight * std::min(split.fraction, 1 - split.fraction);
  if (smaller_half * n_rows < kFewRows && gain * n_rows < kOutlierGain * n_features) return -kInfinity;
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
      const double loss = family.merge_loss(mixture.components, i, j, fraction) - entropy(fraction);
      losses(i, j) = weight * (loss + handicaps(i, j));
      losses(j, i) = weight * (loss + handicaps(j, i));
    }
  }
  return losses;
}

// The log-likelihood that each component's rows would lose by going to their runners-up.
Col<double> drop_losses(const Family& family, const Mixture& mixture, const Chunk& sample,
                        const Execution& execution) {
  const Index n_rows = row_count(sample.rows);
  std::vector<std::int64_t> labels(n_rows);
  std::vector<double> margins(n_rows);
  predict(family, mixture, sample, {labels.data(), margins.data()}, execution);
  Col<double> losses = Col<double>::Zero(mixture.size());
  for (Index n = 0; n < n_rows; ++n) losses[labels[n]] += sample.weight(n) * margins[n];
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
    merits[j] *= merit(splits[j], mixture.weights[j], choice.by, n_rows, feature_count(sample.rows));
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
  return result;
}

Mixture join(const Family& family, Mixture mixture, Index count, MatrixView<double> handicaps) {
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
  return keep(mixture, kept);
}

Mixture drop(const Family& family, const Mixture& mixture, const Chunk& sample, double n_rows, Index count,
             const Execution& execution) {
  require(count < mixture.size(), "cannot drop ", count, " of ", mixture.size(), " components");
  // As it stands, a collapsed component would look indispensable to its few rows.
  const Mixture widened{mixture.weights, widen_collapsed(family, mixture, n_rows).components};
  Col<double> losses = drop_losses(family, widened, sample, execution);
  const RowMat<double>& means = mixture.components.means;
  std::vector<Index> kept = indices_of(mixture);
  for (Index done = 0; done < count; ++done) {
    const Index dropped = arg_min(kept, [&](Index j) { return losses[j]; });
    remove(kept, dropped);
    // Each of two twins looks useless beside the other, so dropping one protects its nearest neighbour.
    const Index nearest =
        arg_min(kept, [&](Index j) { return (means.row(j) - means.row(dropped)).squaredNorm(); });
    losses[nearest] = kInfinity;
  }
  return keep(mixture, kept);
}

double collapse_reward(const Family& family, const Mixture& mixture, double n_rows) {
  return mixture.weights.dot(widen_collapsed(family, mixture, n_rows).rewards);
}

}  // namespace jennrich
