#include "tensor/uniqueness.hpp"

#include "linalg/solvers.hpp"
#include "tensor/conjugate_gradients.hpp"
#include "tensor/search.hpp"

namespace jennrich {
namespace {

// The least squared sine between a column and the span of the others: an angle of about 1e-5, since a
// fit's columns are no more accurate than that.
constexpr double kDependent = 1e-10;
// Among thousands of subsets of the columns, one comes that close by chance. There the bar is what a Gram
// matrix can still resolve.
constexpr double kDependentSubset = 1e3 * kEpsilon;
// In multiply-adds, for the subsets of one size: some tens of milliseconds, less than a fit that needs them.
constexpr double kSubsetBudget = 2e7;

template <class T>
bool are_independent(const Mat<T>& cosines, double least_squared_sine) {
  // A pivot of the inverse is one over the squared sine between a column and the span of the others.
  return inverse_of_gram(cosines).diagonal().real().maxCoeff() < 1 / least_squared_sine;
}

template <class T>
bool has_parallel_pair(Mat<T> cosines) {
  cosines.diagonal().setZero();
  return cosines.cwiseAbs2().maxCoeff() > 1 - kDependent;
}

template <class T>
bool all_subsets_are_independent(const Mat<T>& cosines, Index size) {
  std::vector<char> is_chosen(cosines.rows(), false);
  std::fill_n(is_chosen.begin(), size, true);
  std::vector<Index> subset;
  do {
    subset.clear();
    for (Index column = 0; column < cosines.rows(); ++column) {
      if (is_chosen[column]) subset.push_back(column);
    }
    if (!are_independent<T>(cosines(picks(subset), picks(subset)), kDependentSubset)) return false;
  } while (std::prev_permutation(is_chosen.begin(), is_chosen.end()));
  return true;
}

double binomial(Index n, Index k) {
  double count = 1;
  for (Index i = 1; i <= k; ++i) count *= 1.0 * (n - k + i) / i;
  return count;
}

// The largest k for which any k columns are independent, or a lower bound if that would cost too much.
template <class T>
Index kruskal_rank(Team& team, const Mat<T>& cosines, Index most) {
  for (Index size = most; size > 1; --size) {
    team.checkpoint();
    const bool affordable = binomial(cosines.rows(), size) * std::pow(size, 3) <= kSubsetBudget;
    if (affordable && all_subsets_are_independent(cosines, size)) return size;
  }
  return 1;
}

// Jennrich's condition, or else Kruskal's (1977): the three k-ranks add up to 2 r + 2.
template <class T>
bool factors_are_identifiable(Team& team, const Factors<T>& model) {
  std::array<Mat<T>, 3> angles;
  int n_independent = 0;
  for (int mode = 0; mode < 3; ++mode) {
    angles[mode] = cosines(model.gram(mode));
    if (has_parallel_pair(angles[mode])) return false;
    n_independent += are_independent(angles[mode], kDependent);
  }
  if (n_independent >= 2) return true;

  Shape k_ranks;
  for (int mode = 0; mode < 3; ++mode) k_ranks[mode] = std::min(model.shape[mode], model.rank());
  const auto suffice = [&] { return k_ranks[0] + k_ranks[1] + k_ranks[2] >= 2 * model.rank() + 2; };
  // Upper bounds give way to measured values, for as long as there is hope.
  for (int mode = 0; mode < 3 && suffice(); ++mode) {
    k_ranks[mode] = kruskal_rank(team, angles[mode], k_ranks[mode]);
  }
  return suffice();
}

// The share of each term's squared norm that lies on the observed entries.
template <class T>
Col<double> observed_shares_of_terms(const Fibres<T>& tensor, const Factors<T>& model) {
  if (tensor.n_missing() == 0) return Col<double>::Ones(model.rank());
  const RowMat<double> squares = model.stacked.cwiseAbs2();
  Eigen::RowVectorXd missing = Eigen::RowVectorXd::Zero(model.rank()), in_fibre = missing;
  for (Index fibre = 0; fibre < tensor.count(); ++fibre) {
    const auto begin = tensor.missing_begin(fibre), end = tensor.missing_end(fibre);
    if (begin == end) continue;
    in_fibre.setZero();
    for (auto k = begin; k != end; ++k) in_fibre += squares.row(model.offset(2) + *k);
    const Index i = fibre / model.shape[1], j = model.offset(1) + fibre % model.shape[1];
    missing += in_fibre.cwiseProduct(squares.row(i)).cwiseProduct(squares.row(j));
  }
  return 1 - missing.transpose().array() / model.weights().array().square();
}

// Whether dropping any term would cost more than the best term of white noise gains.
template <class T>
bool terms_exceed_noise(Team& team, const Fibres<T>& tensor, const Fit<T>& fit, Constraint constraint) {
  // Solving again for one factor overstates the cost where a true term is shared between two.
  // Within this factor of the noise, a short refit of all three decides.
  constexpr double kOverstatement = 30;
  constexpr int kRefitSteps = 8;
  // Symmetric noise repeats each value up to six times, and its best term is nearly twice as strong.
  const double repeats = constraint == Constraint::kSymmetric ? 2 : 1;
  const double observed = 1.0 * tensor.count() * tensor.length() - tensor.n_missing();
  const double freedom = observed - n_parameters(tensor.shape(), fit.model.rank());
  const double variance = freedom >= 1 ? fit.squared_error / freedom : 0;
  const double noise = std::max(repeats * variance * squared_noise_weight(tensor.shape()),
                                kNearlyExact * tensor.squared_norm());

  Index weakest = 0;
  const double cost =
      removal_costs(fit.model).cwiseProduct(observed_shares_of_terms(tensor, fit.model)).minCoeff(&weakest);
  if (cost <= noise) return false;
  if (cost > kOverstatement * noise || fit.model.rank() == 1) return true;

  Factors<T> rest = fit.model;
  rest.remove(weakest);
  const double as_good = fit.squared_error + noise;
  const Stopping stopping = Stopping{kRefitSteps, 0}.racing(as_good);
  return gauss_newton(team, tensor, std::move(rest), constraint, stopping).squared_error > as_good;
}

// Random factors that are zero where the model's are. They leave the same directions free, but for
// coincidences, and are far from collinear, so that conjugate gradients need few steps.
template <class T>
Factors<T> generic_like(const Factors<T>& model, Random& random) {
  Factors<T> generic = Factors<T>::random(model.shape, model.rank(), random);
  for (Index r = 0; r < model.rank(); ++r) {
    const Eigen::ArrayXd squares = model.stacked.col(r).cwiseAbs2();
    generic.stacked.col(r).array() *= (squares > kEpsilon * squares.maxCoeff()).template cast<T>();
  }
  return generic;
}

// Whether a change of the factors can move the missing entries and not the observed ones. Conjugate
// gradients take out of a random change all that the observed entries see. What is left either moves no
// entry at all, or is such a change.
template <class T>
bool gaps_leave_freedom(Team& team, const Fibres<T>& tensor, const Factors<T>& model) {
  // Sound patterns take tens of steps. One that takes this many is as good as free.
  constexpr int kMostSteps = 500;
  // A free direction holds 1 / n of a random change's energy. It holds under this share of that only once in
  // a thousand draws.
  constexpr double kUnluckyShare = 1e-6;

  Random random(0);
  const Factors<T> generic = generic_like(model, random);
  NormalMatrix<T> normal(team, tensor, generic, 0);
  Mat<T> change = Factors<T>::random(model.shape, model.rank(), random).stacked;
  Mat<T> image(change.rows(), change.cols());
  const auto energy_everywhere = [&] {
    normal.apply_without_gaps(change, image);
    return inner(change, image);
  };
  const double negligible = kUnluckyShare * energy_everywhere() / change.size();
  normal.apply(change, image);
  Mat<T> left = -image;
  conjugate_gradients<T>(normal, {}, change, left, [&](int n_steps, double) {
    team.checkpoint();
    const double everywhere = energy_everywhere();
    const double where_observed = -inner(change, left);
    const bool is_unseen = std::abs(where_observed) <= std::sqrt(kEpsilon) * everywhere;
    return everywhere <= negligible || is_unseen || n_steps == kMostSteps;
  });
  return energy_everywhere() > negligible;
}

}  // namespace

template <class T>
bool is_unique(Team& team, const Fibres<T>& tensor, const Fit<T>& fit, Constraint constraint) {
  if (!factors_are_identifiable(team, fit.model)) return false;
  if (!terms_exceed_noise(team, tensor, fit, constraint)) return false;
  return tensor.n_missing() == 0 || !gaps_leave_freedom(team, tensor, fit.model);
}

template bool is_unique(Team&, const Fibres<double>&, const Fit<double>&, Constraint);
template bool is_unique(Team&, const Fibres<Complex>&, const Fit<Complex>&, Constraint);

}  // namespace jennrich
