#include "cp/diagnose/uniqueness.hpp"

#include "cp/diagnose/terms.hpp"
#include "cp/refine/conjugate_gradients.hpp"

namespace jennrich::cp {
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

// Jennrich's condition, or else Kruskal's (1977) as Sidiropoulos and Bro (2000) extend it: the k-ranks add up
// to 2 r + order - 1.
template <class T>
bool factors_are_identifiable(Team& team, const Factors<T>& model) {
  std::vector<Mat<T>> angles = model.grams();
  int n_independent = 0;
  for (Mat<T>& mode_angles : angles) {
    mode_angles = cosines(mode_angles);
    if (has_parallel_pair(mode_angles)) return false;
    n_independent += are_independent(mode_angles, kDependent);
  }
  if (n_independent >= 2) return true;

  // Upper bounds give way to measured values, for as long as there is hope.
  const auto bound = [&](int mode) { return std::min(model.shape[mode], model.rank()); };
  Index surplus = -(2 * model.rank() + model.order() - 1);
  for (int mode = 0; mode < model.order(); ++mode) surplus += bound(mode);
  for (int mode = 0; mode < model.order(); ++mode) {
    if (surplus < 0) return false;
    surplus -= bound(mode) - kruskal_rank(team, angles[mode], bound(mode));
  }
  return surplus >= 0;
}

// The squared error that the best term of white noise would explain, if the residual is such noise.
template <class T>
double gain_from_noise(const Problem<T>& problem, const Refined<T>& fit) {
  const Data<T>& data = problem.data;
  // Symmetric noise repeats each value, and its best term is nearly twice as strong.
  const double repeats = problem.constraints.tie_modes() ? 2 : 1;
  const double freedom = data.n_observed() - n_parameters(data.shape(), fit.model.rank());
  const double variance = freedom >= 1 ? fit.loss / freedom : 0;
  return std::max(repeats * variance * squared_noise_weight(data.shape()),
                  kNearlyExact * data.squared_norm());
}

// Whether dropping any term would cost more than the best term of white noise gains.
template <class T>
bool terms_exceed_noise(const Problem<T>& problem, const Refined<T>& fit) {
  // Solving again for one factor overstates the cost where a true term is shared between two.
  // Within this factor of the noise, a short refit of them all decides.
  constexpr double kOverstatement = 30;
  constexpr Stopping kRefit{/*max_iter=*/8, /*tol=*/0};

  Col<double> costs = removal_costs(fit.model);
  if (const Gaps<T>* gaps = problem.data.gaps()) {
    costs.array() *= 1 - gaps->squared_norms(fit.model).array() / fit.model.weights().array().square();
  }
  Index weakest = 0;
  const double cost = costs.minCoeff(&weakest);
  const double noise = gain_from_noise(problem, fit);
  if (cost <= noise) return false;
  if (cost > kOverstatement * noise || fit.model.rank() == 1) return true;

  Factors<T> rest = fit.model;
  rest.remove(weakest);
  const double as_good = fit.loss + noise;
  return problem.refine(std::move(rest), kRefit.racing(as_good)).loss > as_good;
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
bool gaps_leave_freedom(Team& team, const Data<T>& data, const Factors<T>& model) {
  // Sound patterns take tens of steps. One that takes this many is as good as free.
  constexpr int kMostSteps = 500;
  // A free direction holds 1 / n of a random change's energy. It holds under this share of that only once in
  // a thousand draws.
  constexpr double kUnluckyShare = 1e-6;

  Random random(0);
  const Factors<T> generic = generic_like(model, random);
  NormalMatrix<T> normal(team, data, generic, /*damping=*/0);
  Mat<T> change = Factors<T>::random(model.shape, model.rank(), random).stacked;
  Mat<T> image(change.rows(), change.cols());
  const auto energy_everywhere = [&] {
    normal.apply_without_gaps(change, image);
    return inner(change, image);
  };
  const double negligible = kUnluckyShare * energy_everywhere() / change.size();
  normal.apply(change, image);
  Mat<T> remainder = -image;
  conjugate_gradients<T>(normal, {}, change, remainder, [&](int n_steps, double) {
    team.checkpoint();
    const double everywhere = energy_everywhere();
    const double where_observed = -inner(change, remainder);
    const bool is_unseen = std::abs(where_observed) <= kRootEpsilon * everywhere;
    return everywhere <= negligible || is_unseen || n_steps == kMostSteps;
  });
  return energy_everywhere() > negligible;
}

}  // namespace

template <class T>
bool is_unique(const Problem<T>& problem, const Refined<T>& fit) {
  if (!factors_are_identifiable(problem.team, fit.model)) return false;
  if (!terms_exceed_noise(problem, fit)) return false;
  return !problem.data.gaps() || !gaps_leave_freedom(problem.team, problem.data, fit.model);
}

template bool is_unique(const Problem<double>&, const Refined<double>&);
template bool is_unique(const Problem<Complex>&, const Refined<Complex>&);

}  // namespace jennrich::cp
