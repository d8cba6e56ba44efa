#include "models/mixture/truncated.hpp"

#include <utility>

#include "families/spherical.hpp"

namespace jennrich {
namespace {

// A component that scores this far below a row's best has under 5e-5 of its responsibility.
constexpr double kReach = 10;
// The rounding of a squared distance that was expanded in floats, as a part of the two squared norms.
constexpr double kExpansionError = 32 * std::numeric_limits<float>::epsilon();
// A screened score that is off by this much cannot be trusted to rank the components.
constexpr double kMostScreenError = 1;
// Floats will do while they resolve each deviation to four digits, and its square is far from their limits.
constexpr double kMostFloatOffset = 1e3;
constexpr double kFloatDeviationRange = 1e12;
// Enough rows to repay reading the means, and few enough that their scores stay in the cache.
constexpr Index kPanelRows = 128;
// One exact distance takes about as long as this many of the matrix product's.
constexpr double kExactCost = 4;

const Spherical kAnySpheres(/*shared=*/false, /*least_variance=*/0);

// Component j scores offsets[j] - slopes[j] * |x - means[j]|^2, which is its weighted log density.
struct Densities {
  explicit Densities(const Mixture& mixture)
      : means(mixture.components.means),
        least_plausible(kAnySpheres.least_plausible(mixture.components, mixture.weights)) {
    const Eigen::ArrayXd variances = mixture.components.dispersions.col(0);
    offsets = log_weights(mixture.weights) - means.cols() / 2.0 * (2 * double(EIGEN_PI) * variances).log();
    slopes = 0.5 / variances;
  }

  const RowMat<double>& means;
  double least_plausible;
  Eigen::ArrayXd offsets;
  Eigen::ArrayXd slopes;
};

// The same in floats, about the heaviest mean and in units of the pooled deviation. Expanding the square
// cancels, so the norms are shrunk by its rounding: a screened score may be too high, but not too low.
struct Screen {
  Screen(const Mixture& mixture, const Densities& densities) {
    const Index heaviest = heaviest_of(mixture.weights);
    const double pooled = mixture.weights.dot(mixture.components.dispersions.col(0)) / mixture.weights.sum();
    origin = densities.means.row(heaviest);
    scale = 1 / std::sqrt(pooled);
    level = densities.offsets[heaviest];
    const RowMat<double> centred = (densities.means.rowwise() - origin.transpose()) * scale;
    means = centred.cast<float>();
    norms = ((1 - kExpansionError) * centred.rowwise().squaredNorm()).cast<float>();
    offsets = (densities.offsets - level).cast<float>();
    slopes = (densities.slopes * pooled).cast<float>();
  }

  Col<double> origin;
  double scale;
  double level;  // what its scores leave out
  RowMat<float> means;
  Col<float> norms;
  Col<float> offsets;
  Col<float> slopes;
};

// One worker's panel of rows, with an upper bound on each of their scores.
class ScreenedPanel {
 public:
  explicit ScreenedPanel(const Screen& screen)
      : screen_(screen),
        rows_(screen.means.cols(), kPanelRows),
        norms_(kPanelRows),
        scores_(screen.means.rows(), kPanelRows),
        best_scores_(kShortlist * scores_.stride()),
        best_components_(kShortlist * scores_.stride()) {}

  void load(const Rows& rows, Index first, Index count) {
    rows_.load(rows, first, count, screen_.origin.data(), screen_.scale);
    kernels<float>().squared_norms(rows_.view(), norms_.data());
    for (Index n = 0; n < count; ++n) norms_[n] *= float(1 - kExpansionError);
    scores_.project(rows_, view_of(screen_.means.transpose()));
    shortlist_kernels().rank_spheres(
        {scores_.feature(0), screen_.means.rows(), scores_.length(), scores_.stride()}, norms_.data(),
        {screen_.norms.data(), screen_.offsets.data(), screen_.slopes.data()}, best_scores_.data(),
        best_components_.data());
  }

  double bound(Index n, Index j) const { return screen_.level + scores_.feature(j)[n]; }
  Index ranked(Index n, int place) const { return best_components_[place * scores_.stride() + n]; }
  // False if there are fewer components than places, or their scores overflowed.
  bool is_full(Index n) const { return std::isfinite(best_scores_[(kShortlist - 1) * scores_.stride() + n]); }

 private:
  const Screen& screen_;
  Panel<float> rows_;
  Buffer<float> norms_;
  Panel<float> scores_;
  Buffer<float> best_scores_;
  Buffer<std::int32_t> best_components_;
};

// Each component's sums over some rows. The shifts are about its own mean, so floats lose little of them.
template <class T>
struct Sums {
  Sums(Index k, Index d) : counts(k), shifts(k * d), distances(k) {}

  void drain_into(Expectation& total) {
    counts.drain_into(total.statistics.counts.data());
    shifts.drain_into(total.statistics.sums.data());
    distances.drain_into(total.statistics.sums.data() + shifts.size());
    total.log_likelihood += std::exchange(log_likelihood, 0);
    total.misfit += std::exchange(misfit, 0);
  }

  Buffer<double> counts;
  Buffer<T> shifts;
  Buffer<double> distances;
  double log_likelihood = 0;
  double misfit = 0;
};

// One row, and the components that it has been measured against, by squaring differences in precision T.
template <class T>
class Contest {
 public:
  Contest(const Densities& densities, const RowMat<T>& means)
      : densities_(densities), means_(means), d_(means.cols()), copy_(d_), entries_(means.rows()) {}

  void begin(const Rows& rows, Index n) {
    row_ = std::visit([&](const auto& view) { return contiguous_row(view, n); }, rows);
    size_ = 0;
    best_ = -std::numeric_limits<double>::infinity();
  }

  bool is_out_of_reach(double score) const { return score < best_ - kReach; }

  bool has(Index j) const {
    bool found = false;
    for (Index i = 0; i < size_; ++i) found |= entries_[i].component == j;
    return found;
  }

  // Returns the score.
  double measure(Index j) {
    const double distance = kernels_.squared_distance(row_, &means_(j, 0), d_);
    const double score = densities_.offsets[j] - densities_.slopes[j] * distance;
    entries_[size_++] = {j, score, distance};
    best_ = std::max(best_, score);
    return score;
  }

  // For a component out of reach, which may still be ranked.
  void mention(Index j, double bound) { entries_[size_++] = {j, bound}; }

  // A row without a finite score leaves the log-likelihood without one.
  void add_to(Sums<T>& sums, double weight) {
    double total = 0;
    for (Index i = 0; i < size_; ++i) {
      Entry& entry = entries_[i];
      entry.odds = entry.score == best_           ? 1
                   : is_out_of_reach(entry.score) ? 0
                                                  : std::exp(entry.score - best_);
      total += entry.odds;
    }
    for (Index i = 0; i < size_; ++i) {
      const Entry& entry = entries_[i];
      if (entry.odds == 0) continue;
      const Index j = entry.component;
      const double responsibility = weight * entry.odds / total;
      sums.counts[j] += responsibility;
      kernels_.add_difference(row_, &means_(j, 0), d_, T(responsibility), &sums.shifts[j * d_]);
      sums.distances[j] += responsibility * entry.distance;
    }
    const double log_density = total == 1 ? best_ : best_ + std::log(total);
    sums.log_likelihood += weight * log_density;
    sums.misfit += weight * std::max(densities_.least_plausible - log_density, 0.0);
  }

  // Each entry's place is the number that beat it, which takes no branch to count.
  void write_shortlist(std::int32_t* out) const {
    std::fill_n(out, kShortlist, -1);
    for (Index i = 0; i < size_; ++i) {
      Index place = 0;
      for (Index other = 0; other < i; ++other) place += entries_[other].score >= entries_[i].score;
      for (Index other = i + 1; other < size_; ++other) place += entries_[other].score > entries_[i].score;
      if (place < kShortlist) out[place] = static_cast<std::int32_t>(entries_[i].component);
    }
  }

 private:
  struct Entry {
    Index component;
    double score;
    double distance = 0;
    double odds = 0;  // against the best
  };

  template <class Given>
  const T* contiguous_row(MatrixView<Given> rows, Index n) {
    if constexpr (std::is_same_v<Given, T>) {
      if (rows.strides[1] == 1) return &rows(n, 0);
    }
    for (Index f = 0; f < d_; ++f) copy_[f] = T(rows(n, f));
    return copy_.data();
  }

  const RowKernels<T>& kernels_ = row_kernels<T>();
  const Densities& densities_;
  const RowMat<T>& means_;
  Index d_;
  Buffer<T> copy_;
  const T* row_ = nullptr;
  std::vector<Entry> entries_;  // room for each component once
  Index size_ = 0;
  double best_ = 0;
};

template <class T>
void measure_known(Contest<T>& contest, Shortlists known, Index n, Index k) {
  for (Index place = 0; place < known.shape[1]; ++place) {
    const Index j = known(n, place);
    require(j < k, "a shortlist names component ", j, " of ", k);
    if (j >= 0 && !contest.has(j)) contest.measure(j);
  }
}

// With `shortlist_only`, it looks past the likeliest few only if floats cannot tell which those are.
template <class T>
void measure_screened(Contest<T>& contest, const ScreenedPanel& panel, Index n, Index k,
                      bool shortlist_only) {
  if (!panel.is_full(n)) {
    for (Index j = 0; j < k; ++j) contest.measure(j);
    return;
  }
  bool has_all = false;
  bool is_resolved = true;
  for (int place = 0; place < kShortlist; ++place) {
    const Index j = panel.ranked(n, place);
    const double bound = panel.bound(n, j);
    has_all = contest.is_out_of_reach(bound);
    if (has_all) {
      contest.mention(j, bound);
    } else {
      is_resolved &= bound - contest.measure(j) < kMostScreenError;
    }
  }
  if (has_all || (shortlist_only && is_resolved)) return;

  const auto is_ranked = [&](Index j) {
    bool found = false;
    for (int place = 0; place < kShortlist; ++place) found |= panel.ranked(n, place) == j;
    return found;
  };
  for (Index j = 0; j < k; ++j) {
    if (!contest.is_out_of_reach(panel.bound(n, j)) && !is_ranked(j)) contest.measure(j);
  }
}

bool suits_floats(const Components& components, const Chunk& chunk) {
  if (chunk.is_weighted() || !std::holds_alternative<MatrixView<float>>(chunk.rows)) return false;
  const Eigen::ArrayXd deviations = components.dispersions.col(0).cwiseSqrt();
  const Eigen::ArrayXd offsets = components.means.cwiseAbs().rowwise().maxCoeff();
  return (offsets < kMostFloatOffset * deviations).all() && deviations.maxCoeff() < kFloatDeviationRange &&
         deviations.minCoeff() > 1 / kFloatDeviationRange;
}

// Nothing if a sum is not finite in this precision.
template <class T>
std::optional<Expectation> try_expectation(Team& team, const Mixture& mixture, const Chunk& chunk,
                                           Shortlists known, std::int32_t* ranked) {
  const Densities densities(mixture);
  const RowMat<T> means = mixture.components.means.cast<T>();
  const Index k = means.rows();
  const Index d = means.cols();
  std::optional<Screen> screen;
  if (!known.data) screen.emplace(mixture, densities);

  struct Worker {
    Contest<T> contest;
    Sums<T> sums;
    std::optional<ScreenedPanel> panel = {};
  };
  const auto make = [&] {
    Worker worker{{densities, means}, {k, d}};
    if (screen) worker.panel.emplace(*screen);
    return worker;
  };
  const auto add = [&](Worker& worker, Index first, Index count) {
    if (screen) worker.panel->load(chunk.rows, first, count);
    for (Index n = first; n < first + count; ++n) {
      worker.contest.begin(chunk.rows, n);
      if (screen) {
        measure_screened(worker.contest, *worker.panel, n - first, k, /*shortlist_only=*/ranked != nullptr);
      } else {
        measure_known(worker.contest, known, n, k);
      }
      worker.contest.add_to(worker.sums, chunk.weight(n));
      if (ranked) worker.contest.write_shortlist(ranked + n * kShortlist);
    }
  };

  Expectation total;
  total.statistics.counts = Col<double>::Zero(k);
  total.statistics.sums = Col<double>::Zero(k * d + k);
  const double cost_per_row = (d + kPadding) * (kExactCost * kShortlist + (screen ? k : 0));
  for_each_panel(team, row_count(chunk.rows), kPanelRows, cost_per_row, k * d, make, add,
                 [&](Worker& worker) { worker.sums.drain_into(total); });
  if (!std::isfinite(total.log_likelihood) || !total.statistics.sums.allFinite()) return std::nullopt;
  return total;
}

}  // namespace

Expectation truncated_expectation(const Mixture& mixture, const Chunk& chunk, Shortlists known,
                                  std::int32_t* ranked, const Execution& execution) {
  const Index d = check_mixture(kAnySpheres, mixture);
  check_rows(chunk.rows, d, chunk.weights);
  require(!known.data || known.shape[0] == row_count(chunk.rows), "each row needs a shortlist");
  Team team(execution, sizeof(double) * mixture.size() * d);
  std::optional<Expectation> expected;
  if (suits_floats(mixture.components, chunk)) {
    expected = try_expectation<float>(team, mixture, chunk, known, ranked);
  }
  if (!expected) expected = try_expectation<double>(team, mixture, chunk, known, ranked);
  if (!expected) refuse_values(chunk.rows, chunk.first_row);
  return std::move(*expected);
}

}  // namespace jennrich
