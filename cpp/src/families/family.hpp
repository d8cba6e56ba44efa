// A family is a kind of distribution for one component. It knows nothing of how components share the rows,
// which is a model's business, and a model knows nothing of it but this interface.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "families/bisect.hpp"
#include "families/members.hpp"
#include "linalg/matrix.hpp"
#include "moments/chunk.hpp"
#include "moments/panel.hpp"

namespace jennrich {

/// The parameters of some components, in a form that a model can copy, reorder and send for any family.
struct Components {
  RowMat<double> means;        ///< A row for each component.
  RowMat<double> dispersions;  ///< A row for each: its variance, or whatever else it has. May be 0 wide.
  Col<double> tied = {};       ///< What they have in common and is too large to repeat, as a covariance is.

  Index size() const { return means.rows(); }

  Components pick(const std::vector<Index>& indices) const {
    return {means(picks(indices), Eigen::all), dispersions(picks(indices), Eigen::all), tied};
  }
};

/// Sufficient statistics. Those that were taken with the same components merge by addition.
struct Statistics {
  Col<double> counts;  ///< Each component's total responsibility.
  Col<double> sums;    ///< In the family's own layout.

  /// A count below this is lost in the rounding of the total: the component is empty.
  double least_count() const { return 4 * std::numeric_limits<double>::epsilon() * counts.sum(); }
  bool is_empty(Index j) const { return counts[j] < least_count(); }
  /// Counts that are safe to divide by.
  Eigen::ArrayXd positive_counts() const { return counts.array().max(least_count()); }
};

/// The logarithms of weights, finite even for zero.
inline Eigen::ArrayXd log_weights(const Col<double>& weights) {
  return weights.array().max(std::numeric_limits<double>::min()).log();
}

inline Index heaviest_of(const Col<double>& weights) {
  Index heaviest = 0;
  weights.maxCoeff(&heaviest);
  return heaviest;
}

/// What a pass must provide for a scorer.
struct ScorerNeeds {
  Index n_components;
  Index n_features;  ///< Of `ScoredPanel::rows`.
  Index n_scratch;   ///< The features of `ScoredPanel::scratch`.
  Index n_sums;
  double cost_per_row;   ///< In multiply-adds.
  Index n_weighted = 0;  ///< The features of `ScoredPanel::weighted`.
};

/// Whether a pass goes on to add the rows that it has scored.
enum class Purpose { kScores, kSums };

/// One worker's panel of rows, and what a scorer makes of it.
template <class T>
struct ScoredPanel {
  Purpose purpose;
  const Rows* source = nullptr;
  Index first = 0;  ///< The place of the rows in `source`.
  bool has_gaps = false;
  Panel<T> rows;
  Panel<T> weights;
  Panel<T> scores;  ///< A feature for each component.

  // For the scorer's own use.
  Panel<T> scratch;
  Panel<T> weighted;
  Panel<T> member_weights;
  Members members;

  /// The scores are swept several times, so a panel is also kept short enough for the first-level cache.
  static Index capacity_for(const ScorerNeeds& needs) {
    constexpr Index kMostBytesPerFeature = 1024;
    const Index n_features = needs.n_features + needs.n_scratch + needs.n_components;
    return std::min<Index>(Panel<T>::capacity_for(n_features), kMostBytesPerFeature / sizeof(T));
  }

  ScoredPanel(const ScorerNeeds& needs, Index capacity, Purpose for_what)
      : purpose(for_what),
        rows(needs.n_features, capacity),
        weights(1, capacity),
        scores(needs.n_components, capacity),
        scratch(needs.n_scratch, capacity),
        weighted(needs.n_weighted, capacity),
        member_weights(1, capacity),
        members(capacity) {}

  void load(const Rows& from, Index first_row, Index count, const double* origin, double scale = 1) {
    source = &from;
    first = first_row;
    rows.load(from, first_row, count, origin, scale);
  }

  /// A gap makes each of its row's scores NaN, so looking for them costs next to nothing.
  bool find_gaps() {
    return has_gaps = std::isnan(kernels<T>().sum_of_squares(scores.feature(0), rows.count()));
  }

  const Members& members_of(PanelView<const T> responsibilities, Index j) {
    members.select(responsibilities.data + j * responsibilities.stride, weights.feature(0), rows.count());
    return members;
  }

  /// A panel that kernels have written to, at the length of `rows`.
  PanelView<const T> written(const Panel<T>& panel) const {
    PanelView<const T> view = panel.view();
    view.length = rows.length();
    return view;
  }
};

/// Weighted components, made ready for one pass in precision T. All of its workers share one.
template <class T>
class Scorer {
 public:
  virtual ~Scorer() = default;

  virtual ScorerNeeds needs() const = 0;

  /// Loads `count` rows, and sets scores[j, n] = log(weight[j] * density[j](x[n])) - log_constant().
  /// A row's scores are finite unless it must be refused, or is too far away to be measured.
  virtual void score(const Rows& rows, Index first, Index count, ScoredPanel<T>& panel) const = 0;

  /// What every score leaves out, so that it keeps its digits for what differs.
  virtual double log_constant() const { return 0; }

  /// Adds the rows of a panel that was scored for kSums to `sums`. The responsibilities are zero in the
  /// padding.
  virtual void add(ScoredPanel<T>& panel, PanelView<const T> responsibilities, double* sums) const = 0;

  /// From the total of all `sums`.
  virtual Statistics statistics(const Col<double>& sums) const = 0;
};

/// The outcome of a maximisation step.
struct Maximised {
  Components components;
  Col<double> gains;  ///< For each component: the rise in the mean log density of its rows.
};

/// One component, cut in two.
struct Split {
  Components halves;
  double fraction;   ///< Of the rows' weight, in the first half.
  double gain;       ///< In mean log density, beyond what cutting a true member of the family gives.
  double narrowing;  ///< By how much the halves' variance is less than the whole's.

  double net_gain() const { return gain - label_entropy(fraction); }
};

using Mask = Eigen::ArrayX<bool>;

/// Components without the boundless reward for shrinking onto a point.
struct Widened {
  Components components;
  Col<double> rewards;  ///< For each component: the mean log density that its collapse had earned.
  Mask is_point = Mask::Constant(rewards.size(), false);  ///< Whether it had collapsed in every column.
};

/// Unless said otherwise, `weights` are the components' parts of the rows, and sum to 1.
class Family {
 public:
  virtual ~Family() = default;

  /// Whether a NaN stands for a cell that is missing.
  virtual Gaps gaps() const { return Gaps::kRefused; }

  /// Throws unless these are components of this family. Returns the width of the rows that they score.
  virtual Index check(const Components& components) const = 0;

  /// The free parameters of that many components.
  virtual Index n_parameters(Index n_components, Index n_features) const = 0;

  /// Fewer rows than this say nothing of a component's spread.
  virtual Index least_rows(Index /*n_features*/) const { return 3; }

  /// A model that weighs the components anew for each row, as a Markov chain does, gives weights of 1.
  virtual std::unique_ptr<Scorer<double>> scorer(const Components& components,
                                                 const Col<double>& weights) const = 0;

  /// The same in single precision, which is twice as fast. Null where that would lose too much.
  virtual std::unique_ptr<Scorer<float>> float_scorer(const Components&, const Col<double>&) const {
    return nullptr;
  }

  /// A log density below which no row of such a mixture would be expected.
  virtual double least_plausible(const Components&, const Col<double>& /*weights*/) const {
    return -HUGE_VAL;
  }

  /// The components that best explain statistics which were taken with `components`.
  virtual Maximised maximise(const Components& components, const Statistics& statistics) const = 0;

  /// The best cut of component j, if it has one. `members` are two or more rows of positive weight.
  virtual std::optional<Split> split(const Components& components, Index j, const Chunk& chunk,
                                     const std::vector<Index>& members, Random& random) const = 0;

  /// Makes component i describe the rows of j too. `fraction` of the pair's weight is i's.
  virtual void merge(Components& components, Index i, Index j, double fraction) const = 0;

  /// The mean log density that the pair's rows would lose by `merge`.
  virtual double merge_loss(const Components& components, Index i, Index j, double fraction) const = 0;

  /// Adjusts what is tied, after components have been split or merged.
  virtual void retie(const Components& /*before*/, const Col<double>& /*weights_before*/,
                     Components& /*after*/, const Col<double>& /*weights_after*/) const {}

  /// Only a family whose density has no bound needs this. `has_few_rows` marks components too small to trust.
  virtual Widened widen_collapsed(const Components& components, const Col<double>& /*weights*/,
                                  const Mask& /*has_few_rows*/) const {
    return {components, Col<double>::Zero(components.size())};
  }
};

}  // namespace jennrich
