#include "tensor/fit.hpp"

#include "tensor/jennrich.hpp"
#include "tensor/shared_gaps.hpp"

namespace jennrich {
namespace {

// Directions kept beyond the rank, so that the core's optimum is close to the tensor's.
constexpr Index kSpare = 4;
// Competing fits need only be told apart.
constexpr double kRoughTol = 1e-5;
constexpr int kRoughSteps = 80;
// In multiply-adds, for tries that fail.
constexpr double kSearchBudget = 2e10;
// Without an algebraic start, the search must do more.
constexpr int kPatience = 12, kLongPatience = 18;

template <class T>
Stopping rough(const DecomposeOptions<T>& options) {
  return {std::min(options.max_iter, kRoughSteps), std::max(options.tol, kRoughTol)};
}

// The real factors of such a tensor only stand in for the complex ones.
void note_complex_only(Report& report, bool complex_only) {
  report.complex_only = complex_only;
  if (complex_only) report.unique = false;
}

template <class T>
class CoreProblem {
 public:
  CoreProblem(Team& team, const Fibres<T>& tensor, Index rank, const Factors<T>& fill, Random& random)
      : team_(team),
        random_(random),
        rank_(rank),
        compressed_(compress(team, tensor, rank + kSpare, &fill, random)),
        core_(compressed_.core),
        outside_(std::max(tensor.squared_norm() - core_.squared_norm(), 0.0)) {}

  const Compressed<T>& compressed() const { return compressed_; }
  Index identifiable() const { return identifiable_rank(compressed_); }
  AlgebraicFit<T> solve(int attempts) const {
    return jennrich(team_, compressed_, std::min(rank_, identifiable()), attempts, random_);
  }

  Search<T> search(const DecomposeOptions<T>& options, StartLog& starts) const {
    Search<T> search{team_,   core_,  Constraint::kNone, rough(options),
                     random_, starts, noise_in_core(),   kLongPatience};
    search.stopping.fixed_error = outside_;
    if (rank_ <= identifiable())
      search.patience = kPatience, search.new_pencil = [this] { return solve(1).model; };
    // Each try on a large core takes seconds.
    const double extents = 1.0 * core_.shape()[0] + core_.shape()[1] + core_.shape()[2];
    const double cost = 100.0 * rank_ * (compressed_.core.size() + 25 * extents * rank_);
    search.patience = static_cast<int>(std::clamp<double>(kSearchBudget / cost, 2, search.patience));
    return search;
  }

  // From Jennrich's answer where there is one. An exact fit of lower rank is left at that rank.
  Candidate<T> first_fit(const Search<T>& search, AlgebraicFit<T> algebraic) const {
    if (rank_ <= identifiable()) {
      return search.refine(std::move(algebraic.model), search.starts.open(Start::kJennrich));
    }
    if (algebraic.squared_error < 1e-12 * core_.squared_norm()) {
      Candidate<T> lower = search.refine(std::move(algebraic.model), search.starts.open(Start::kFallback));
      if (lower.squared_error <= kNearlyExact * core_.squared_norm()) return lower;
      lower.model.append(Factors<T>(core_.shape(), rank_ - lower.model.rank()));
      return lower;
    }
    return search.random_start(rank_);
  }

  // Whether the core is far closer to a complex tensor of this rank than the best real fit came.
  bool fits_only_over_complex(double real_error) const {
    if (rank_ > identifiable() || real_error <= std::max(noise_in_core(), 1e-16 * core_.squared_norm()))
      return false;
    Compressed<Complex> copy{Tensor<Complex>(core_.shape()), {}, compressed_.spectra};
    std::copy_n(compressed_.core.data(), copy.core.size(), copy.core.data());
    return jennrich(team_, copy, rank_, 1, random_).squared_error + outside_ < 0.1 * (real_error + outside_);
  }

  void set_outside(double squared_error) { outside_ = std::max(squared_error, 0.0); }

 private:
  // What white noise of the size seen outside the core would leave inside it, the spare directions having
  // been picked as the noisiest.
  double noise_in_core() const {
    double entries = 1, extents = 0;
    for (const Mat<T>& basis : compressed_.bases) entries *= basis.rows(), extents += basis.rows();
    const double inside = 1.0 * compressed_.core.size(), freedom = entries - inside - rank_ * extents;
    return freedom < entries / 4 ? 0 : outside_ / freedom * (1.25 * inside + 2 * kSpare * extents);
  }

  Team& team_;
  Random& random_;
  Index rank_;
  Compressed<T> compressed_;
  Fibres<T> core_;
  double outside_;
};

template <class T>
Solution<T> solve_algebraically(Team& team, const Fibres<T>& tensor, Index rank, Constraint constraint,
                                Random& random) {
  constexpr int kAttempts = 8;
  require(tensor.n_missing() == 0, "refine=False needs every entry, but ", tensor.n_missing(),
          " are NaN: Jennrich's algorithm has no answer then; use refine=True");
  require(constraint != Constraint::kNonnegative,
          "Jennrich's algorithm cannot impose non-negativity; use refine=True");
  const CoreProblem<T> problem(team, tensor, rank, {}, random);
  const AlgebraicFit<T> algebraic = problem.solve(kAttempts);
  Fit<T> fit = unrefined(team, tensor,
                         constrain(team, tensor, problem.compressed().expand(algebraic.model), constraint));
  require(
      rank <= problem.identifiable() || fit.squared_error < 1e-12 * tensor.squared_norm(),
      "Jennrich's algorithm needs two modes with at least `rank` independent directions, so it reaches rank ",
      problem.identifiable(), " here, not ", rank, "; use refine=True");
  Solution<T> solution = diagnose(team, tensor, constraint, std::move(fit), Start::kJennrich);
  note_complex_only(solution.report, algebraic.complex_pair);
  return solution;
}

// The core of a roughly filled tensor is not worth a search. Fill it from a real fit, and search that.
template <class T>
Candidate<T> search_refilled(const Search<T>& whole, Candidate<T> fit, const DecomposeOptions<T>& options) {
  fit = whole.refine(std::move(fit.model), fit.lineage);
  if (fit.squared_error <= kNearlyExact * whole.tensor.squared_norm()) return fit;
  if (is_degenerate(whole.tensor, fit.model)) return whole.improve(std::move(fit));
  CoreProblem<T> problem(whole.team, whole.tensor, fit.model.rank(), fit.model, whole.random);
  Factors<T> reduced = problem.compressed().reduce(fit.model);
  problem.set_outside(fit.squared_error -
                      squared_error(whole.team, Fibres<T>(problem.compressed().core), reduced));
  const Search<T> search = problem.search(options, whole.starts);
  const Candidate<T> holder = search.refine(std::move(reduced), fit.lineage);
  const Candidate<T> best = search.improve(holder);
  if (best.squared_error < holder.squared_error) {
    Candidate<T> rival =
        whole.refine(problem.compressed().expand(best.model), best.lineage, fit.squared_error);
    if (rival.squared_error < fit.squared_error) fit = std::move(rival);
  }
  whole.record(fit);
  // The fill favours the fit that it came from, the more so the more is missing.
  const bool much_missing = whole.tensor.n_missing() > whole.tensor.count() * whole.tensor.length() / 10;
  return much_missing || !fit.converged ? whole.improve(std::move(fit)) : fit;
}

// A rough model to stand in for missing entries while the subspaces are found.
template <class T>
Factors<T> first_fill(Team& team, const Fibres<T>& tensor, Random& random) {
  const Factors<T> nothing(tensor.shape(), 0);
  if (tensor.n_missing() == 0) return nothing;
  const Compressed<T> leading = compress(team, tensor, 1, &nothing, random);
  Factors<T> unit({1, 1, 1}, 1);
  unit.stacked << leading.core(0, 0, 0), 1, 1;
  return gauss_newton(team, tensor, leading.expand(unit), Constraint::kNone, {2, 1e-2}).model;
}

// The best unconstrained fit that the search finds, roughly converged, and what was learned on the way.
template <class T>
struct Outline {
  Candidate<T> fit;
  bool beyond_theorem, complex_only;
};

template <class T>
Outline<T> find_outline(Team& team, const Fibres<T>& tensor, Index rank, const DecomposeOptions<T>& options,
                        Random& random, StartLog& starts) {
  if (const auto shorter = SharedGaps<T>::find(team, tensor, rank + kSpare, random)) {
    const Fibres<T> small(team, shorter->tensor());
    StartLog on_small(small.squared_norm());
    Outline<T> outline = find_outline(team, small, rank, options, random, on_small);
    starts.adopt(on_small, shorter->lost_share(tensor, small));
    outline.fit.model = shorter->expand(small, outline.fit.model);
    return outline;
  }
  const CoreProblem<T> problem(team, tensor, rank, first_fill(team, tensor, random), random);
  const Search<T> on_core = problem.search(options, starts);
  const AlgebraicFit<T> algebraic = problem.solve(1);
  Candidate<T> fit = problem.first_fit(on_core, algebraic);
  if (tensor.n_missing() == 0) fit = on_core.improve(std::move(fit));
  const bool complex_only = algebraic.complex_pair && problem.fits_only_over_complex(fit.squared_error);
  fit.model = problem.compressed().expand(fit.model);
  if (tensor.n_missing() > 0) {
    fit.model.append(Factors<T>(tensor.shape(), rank - fit.model.rank()));
    fit = search_refilled<T>({team, tensor, Constraint::kNone, rough(options), random, starts},
                             std::move(fit), options);
  }
  return {std::move(fit), rank > problem.identifiable(), complex_only};
}

}  // namespace

template <class T>
Solution<T> fit_rank(Team& team, const Fibres<T>& tensor, Index rank, Constraint constraint,
                     const DecomposeOptions<T>& options) {
  if (tensor.squared_norm() == 0) {
    return diagnose(team, tensor, constraint, unrefined(team, tensor, Factors<T>(tensor.shape(), 0)),
                    Start::kFallback);
  }
  Random random(options.seed);
  if (!options.refine) return solve_algebraically(team, tensor, rank, constraint, random);

  // No tensor of this shape has a higher rank.
  const Shape& shape = tensor.shape();
  rank = std::min(rank, tensor.count() * tensor.length() / *std::max_element(shape.begin(), shape.end()));
  StartLog starts(tensor.squared_norm());
  auto [fit, beyond_theorem, complex_only] = find_outline(team, tensor, rank, options, random, starts);

  Search<T> whole{team, tensor, constraint, rough(options), random, starts};
  if (constraint != Constraint::kNone) {
    fit.model.append(Factors<T>(shape, rank - fit.model.rank()));
    // A constraint can only raise the error, so one that costs nothing needs no search.
    whole.good_enough = 1.001 * squared_error(team, tensor, fit.model);
    if (beyond_theorem) whole.patience = kLongPatience;
    // Errors without the constraint do not compare with those under it.
    const Lineage lineage = starts.keep_only(fit.lineage);
    fit = whole.improve(whole.refine(constrain(team, tensor, std::move(fit.model), constraint), lineage));
  }
  whole.stopping = {options.max_iter, options.tol};
  fit = whole.refine(std::move(fit.model), fit.lineage);
  Solution<T> solution = diagnose(team, tensor, constraint, std::move(fit), std::move(starts));
  note_complex_only(solution.report, complex_only);
  return solution;
}

template Solution<double> fit_rank(Team&, const Fibres<double>&, Index, Constraint,
                                   const DecomposeOptions<double>&);
template Solution<Complex> fit_rank(Team&, const Fibres<Complex>&, Index, Constraint,
                                    const DecomposeOptions<Complex>&);

}  // namespace jennrich
