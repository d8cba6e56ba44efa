#include "families/correlated.hpp"

#include "families/ellipsoid_scorer.hpp"
#include "families/whitened_cut.hpp"

namespace jennrich {
namespace {

bool is_tied(const Components& components) { return components.tied.size() > 0; }

Covariance covariance_of(const Components& components, Index j) {
  const double* packed = is_tied(components) ? components.tied.data() : &components.dispersions(j, 0);
  return {packed, components.means.cols()};
}

std::vector<Covariance> covariances_of(const Components& components) {
  std::vector<Covariance> covariances;
  const Index count = is_tied(components) ? 1 : components.size();
  for (Index j = 0; j < count; ++j) covariances.push_back(covariance_of(components, j));
  return covariances;
}

Index check_values(const Components& components) {
  bool is_valid = components.means.allFinite();
  for (const Covariance& covariance : covariances_of(components)) is_valid &= covariance.is_valid();
  require(is_valid, "a mixture needs finite means, and positive definite covariances");
  return components.means.cols();
}

// The sums of `ellipsoid_scorer`.
class Sums {
 public:
  Sums(const Components& components, const Statistics& statistics)
      : counts(statistics.positive_counts()), d_(components.means.cols()), sums_(statistics.sums) {
    const Index k = components.size();
    require(sums_.size() == k * d_ + (is_tied(components) ? 1 : k) * d_ * d_,
            "the statistics are not those of these components");
    steps = Eigen::Map<const RowMat<double>>(sums_.data(), k, d_).array().colwise() / counts;
  }

  Covariance::Square scatter(Index i) const { return {sums_.data() + steps.size() + i * d_ * d_, d_, d_}; }

  Eigen::ArrayXd counts;
  RowMat<double> steps;  // of the means

 private:
  Index d_;
  const Col<double>& sums_;
};

// A second moment about the old means, and about the new.
struct Spread {
  Spread(RowMat<double> second_moment, const RowMat<double>& of_steps)
      : about_old(std::move(second_moment)), about_new(about_old - of_steps) {
    about_new.diagonal() += kSumsRounding * of_steps.diagonal();
  }

  // The rise in the rows' mean log density.
  double gain(const Covariance& from, const Covariance& to) const {
    const double before = from.log_determinant() + from.mean_distance(about_old);
    return (before - to.log_determinant() - to.mean_distance(about_new)) / 2;
  }

  RowMat<double> about_old;
  RowMat<double> about_new;
};

// The sum of weights[j] rows[j]' rows[j].
RowMat<double> weighted_gram(const RowMat<double>& rows, const Col<double>& weights) {
  const RowMat<double> weighted = weights.asDiagonal() * rows;
  return weighted.transpose().lazyProduct(rows);
}

RowMat<double> covariance_of_means(const RowMat<double>& means, const Col<double>& weights) {
  return weighted_gram(means.rowwise() - weights.transpose().lazyProduct(means).eval(), weights);
}

Col<double> merged_covariance(const Components& components, Index i, Index j, double fraction) {
  const Eigen::RowVectorXd apart = components.means.row(i) - components.means.row(j);
  const RowMat<double> within = fraction * covariance_of(components, i).matrix() +
                                (1 - fraction) * covariance_of(components, j).matrix();
  return Covariance::pack(within + fraction * (1 - fraction) * apart.transpose().lazyProduct(apart));
}

void merge_means(Components& components, Index i, Index j, double fraction) {
  components.means.row(i) = fraction * components.means.row(i) + (1 - fraction) * components.means.row(j);
}

// Overwrites a packed covariance with `matrix` given these variances. Returns the fall in its peak's log.
double widen(double* packed, RowMat<double> matrix, const Eigen::ArrayXd& variances) {
  const Covariance covariance(packed, matrix.rows());
  matrix.diagonal() = variances;
  if (matrix == covariance.matrix()) return 0;
  const double before = covariance.log_determinant();
  const Col<double> widened = Covariance::pack(matrix);
  std::copy(widened.begin(), widened.end(), packed);
  return std::max(0.0, covariance.log_determinant() - before) / 2;
}

}  // namespace

std::unique_ptr<Scorer<double>> Correlated::scorer(const Components& components,
                                                   const Col<double>& weights) const {
  return ellipsoid_scorer(components.means, covariances_of(components), weights);
}

std::unique_ptr<Scorer<float>> Correlated::float_scorer(const Components& components,
                                                        const Col<double>& weights) const {
  return float_ellipsoid_scorer(components.means, covariances_of(components), weights);
}

double Correlated::least_plausible(const Components& components, const Col<double>& weights) const {
  Eigen::ArrayXd log_determinants(components.size());
  for (Index j = 0; j < components.size(); ++j) {
    log_determinants[j] = covariance_of(components, j).log_determinant();
  }
  return least_plausible_gaussian(weights, log_determinants, components.means.cols());
}

std::optional<Split> Correlated::split(const Components& components, Index j, const Chunk& chunk,
                                       const std::vector<Index>& members, Random& random) const {
  regularisation_.check(components.means.cols());
  const std::optional<WhitenedCut> cut =
      whitened_cut(chunk, members, components.means.row(j), covariance_of(components, j),
                   regularisation_.unrewarded, random);
  if (!cut) return std::nullopt;

  Components halves{cut->means, RowMat<double>(2, 0)};
  if (!is_tied(components)) halves.dispersions = Covariance::pack(cut->within).transpose().replicate(2, 1);
  const double gain = std::log((1 - kExplainedByChance) / cut->remaining) / 2 + std::log(2.0);
  const Eigen::ArrayXd apart = cut->means.row(0) - cut->means.row(1);
  const double narrowing =
      cut->fraction * (1 - cut->fraction) * (apart.square() / regularisation_.variances).sum();
  return Split{halves, cut->fraction, gain, narrowing};
}

// Tied

Index Tied::check(const Components& components) const {
  require(components.dispersions.cols() == 0 &&
              components.tied.size() == Covariance::packed_size(components.means.cols()),
          "tied components have one covariance");
  return check_values(components);
}

Index Tied::n_parameters(Index n_components, Index n_features) const {
  return n_components * n_features + n_features * (n_features + 1) / 2;
}

Maximised Tied::maximise(const Components& components, const Statistics& statistics) const {
  regularisation_.check(components.means.cols());
  const Sums sums(components, statistics);
  const double total = sums.counts.sum();
  const Spread spread(sums.scatter(0) / total, weighted_gram(sums.steps, sums.counts / total));
  RowMat<double> matrix = spread.about_new;
  matrix.diagonal().array() += regularisation_.ridge;

  const Components best{components.means + sums.steps, components.dispersions,
                        Covariance::pack(matrix, regularisation_.floors_beside(matrix.diagonal()))};
  const double gain = spread.gain(covariance_of(components, 0), covariance_of(best, 0));
  return {best, Col<double>::Constant(components.size(), gain)};
}

void Tied::merge(Components& components, Index i, Index j, double fraction) const {
  merge_means(components, i, j, fraction);
}

double Tied::merge_loss(const Components& components, Index i, Index j, double fraction) const {
  const Col<double> apart = components.means.row(i) - components.means.row(j);
  const double distance = covariance_of(components, 0).whitener().lazyProduct(apart).squaredNorm();
  return std::log1p(fraction * (1 - fraction) * distance) / 2;
}

// The rows' total covariance stays, so what the means now explain leaves the tied one.
void Tied::retie(const Components& before, const Col<double>& weights_before, Components& after,
                 const Col<double>& weights_after) const {
  // A cut is measured on hard labels, and may claim a little more than there is.
  constexpr double kTrusted = 0.9;
  const RowMat<double> explained =
      covariance_of_means(after.means, weights_after) - covariance_of_means(before.means, weights_before);
  const Covariance old = covariance_of(before, 0);
  const Eigen::ArrayXd floors = (1 - kTrusted) / old.whitener().diagonal().array().square();
  after.tied = Covariance::pack(old.matrix() - kTrusted * explained, floors);
}

Widened Tied::widen_collapsed(const Components& components, const Col<double>&, const Mask&) const {
  regularisation_.check(components.means.cols());
  const RowMat<double> matrix = covariance_of(components, 0).matrix();
  Components widened = components;
  const double reward =
      widen(widened.tied.data(), matrix, regularisation_.widened(matrix.diagonal(), matrix.diagonal()));
  return {widened, Col<double>::Constant(components.size(), reward)};
}

// Full

Index Full::check(const Components& components) const {
  require(!is_tied(components) &&
              components.dispersions.cols() == Covariance::packed_size(components.means.cols()),
          "each component needs a covariance");
  return check_values(components);
}

Index Full::n_parameters(Index n_components, Index n_features) const {
  return n_components * (n_features + n_features * (n_features + 1) / 2);
}

Maximised Full::maximise(const Components& components, const Statistics& statistics) const {
  const Index k = components.size();
  const Index d = components.means.cols();
  regularisation_.check(d);
  const Sums sums(components, statistics);
  std::vector<Spread> spreads;
  RowMat<double> pooled = RowMat<double>::Zero(d, d);
  for (Index j = 0; j < k; ++j) {
    const auto step = sums.steps.row(j);
    spreads.emplace_back(sums.scatter(j) / sums.counts[j], step.transpose().lazyProduct(step));
    pooled += sums.counts[j] / sums.counts.sum() * spreads[j].about_new;
  }
  const Eigen::ArrayXd pooled_variances = pooled.diagonal();
  const Eigen::ArrayXd floors = regularisation_.floors_beside(pooled_variances);

  Maximised best{{components.means + sums.steps, RowMat<double>(k, Covariance::packed_size(d))},
                 Col<double>(k)};
  for (Index j = 0; j < k; ++j) {
    const RowMat<double>& own = statistics.is_empty(j) ? pooled : spreads[j].about_new;
    const Blend blend = regularisation_.blend(sums.counts[j], d, own.diagonal(), pooled_variances);
    RowMat<double> matrix = blend.own * own + blend.pooled * pooled;
    matrix.diagonal().array() += regularisation_.ridge;
    best.components.dispersions.row(j) = Covariance::pack(matrix, floors);
    best.gains[j] = spreads[j].gain(covariance_of(components, j), covariance_of(best.components, j));
  }
  return best;
}

void Full::merge(Components& components, Index i, Index j, double fraction) const {
  components.dispersions.row(i) = merged_covariance(components, i, j, fraction);
  merge_means(components, i, j, fraction);
}

double Full::merge_loss(const Components& components, Index i, Index j, double fraction) const {
  const Col<double> merged = merged_covariance(components, i, j, fraction);
  const double apart = fraction * covariance_of(components, i).log_determinant() +
                       (1 - fraction) * covariance_of(components, j).log_determinant();
  return (Covariance(merged.data(), components.means.cols()).log_determinant() - apart) / 2;
}

Widened Full::widen_collapsed(const Components& components, const Col<double>& weights,
                              const Mask& has_few_rows) const {
  const Index d = components.means.cols();
  regularisation_.check(d);
  RowMat<double> pooled = RowMat<double>::Zero(d, d);
  for (Index j = 0; j < components.size(); ++j) pooled += weights[j] * covariance_of(components, j).matrix();

  Widened result{components, Col<double>(components.size())};
  for (Index j = 0; j < components.size(); ++j) {
    const Covariance own = covariance_of(components, j);
    result.is_point[j] = regularisation_.is_collapsed(own.matrix().diagonal(), pooled.diagonal()).all();
    const RowMat<double> matrix =
        has_few_rows[j] || result.is_point[j] ? pooled : RowMat<double>(own.matrix());
    result.rewards[j] = widen(&result.components.dispersions(j, 0), matrix,
                              regularisation_.widened(matrix.diagonal(), pooled.diagonal()));
  }
  return result;
}

}  // namespace jennrich
