#include "cp/fit.hpp"

#include "cp/search/core_problem.hpp"
#include "cp/search/free_fit.hpp"

namespace jennrich::cp {
namespace {

template <class T>
Solution<T> zero_solution(const Problem<T>& problem) {
  return diagnose(problem, problem.unrefined(Factors<T>(problem.data.shape(), 0)), Start::kFallback);
}

// No tensor has a higher rank than it has fibres along its longest mode.
Index attainable_rank(Index rank, const Shape& shape) {
  const double n_fibres = n_entries(shape) / *std::max_element(shape.begin(), shape.end());
  return static_cast<Index>(std::min<double>(rank, n_fibres));
}

// The real factors of such a tensor only stand in for the complex ones.
void mark_complex_only(Report& report) {
  report.complex_only = true;
  report.unique = false;
}

// Carries the free fit over to the problem's own constraints and loss, and searches again.
template <class T>
Candidate<T> search_constrained(const Problem<T>& problem, FreeFit<T> free, Index rank,
                                const Stopping& stopping, Random& random, StartLog& starts) {
  // A constraint can only raise the loss, so one that costs no more than this needs no search.
  constexpr double kCostsNothing = 1.001;
  Factors<T>& model = free.best.model;
  model.pad_to(rank);
  Search<T> search(problem, stopping, random, starts);
  search.good_enough = kCostsNothing * problem.loss(model);
  if (!free.within_theorem) search.patience = Patience::kWithoutJennrich;
  // The free starts' errors do not compare with those to come.
  const Lineage lineage = starts.keep_only(free.best.lineage);
  return search.improve(search.refine(problem.constrain(std::move(model)), lineage));
}

// A start may come from data in other units. If its norm is off by more than a factor of two, this gives it
// the scale that fits best.
template <class T>
void match_scale(Team& team, const Data<T>& data, Factors<T>& model) {
  const double overlap = inner<T>(data.mttkrp(team, model)[0], model[0]);
  const double squared_norm =
      data.squared_error(team, model) + 2 * overlap - data.squared_norm();  // where observed
  const bool is_far_off = squared_norm > 4 * data.squared_norm() || 4 * squared_norm < data.squared_norm();
  if (is_far_off && (overlap > 0 || data.squared_norm() == 0))
    model.scale_by(overlap / std::max(squared_norm, kTiny));
}

}  // namespace

template <class T>
Solution<T> fit_rank(const Problem<T>& problem, Index rank, const Stopping& stopping, std::uint64_t seed) {
  const Data<T>& data = problem.data;
  if (data.squared_norm() == 0) return zero_solution(problem);
  rank = attainable_rank(rank, data.shape());
  Random random(seed);
  StartLog starts(data.squared_norm());

  const FreeFit<T> free = search_free_fit(problem.team, data, rank, roughly(stopping), random, starts);
  Candidate<T> best = problem.is_plain_least_squares()
                          ? free.best
                          : search_constrained(problem, free, rank, roughly(stopping), random, starts);
  Refined<T> fit = problem.refine(std::move(best.model), stopping);

  Solution<T> solution = diagnose(problem, std::move(fit), std::move(starts), best.lineage);
  if (free.complex_only) mark_complex_only(solution.report);
  return solution;
}

template <class T>
Solution<T> fit_algebraically(const Problem<T>& problem, Index rank, std::uint64_t seed) {
  const Data<T>& data = problem.data;
  if (data.squared_norm() == 0) return zero_solution(problem);
  require(data.order() == 3, "Jennrich's algorithm needs three modes; use refine=True");
  require(!data.gaps(), "refine=False needs every entry, but ", data.n_missing(),
          " are NaN: Jennrich's algorithm has no answer then; use refine=True");
  require(!problem.constraints.restrict_a_mode(),
          "Jennrich's algorithm cannot impose non-negativity; use refine=True");

  Random random(seed);
  const CoreProblem<T> core(problem.team, data, rank, {}, random);
  const AlgebraicFit<T> algebraic = core.solve(kAttemptsUnrefined);
  Refined<T> fit = problem.unrefined(problem.constrain(core.tucker().expand(algebraic.model)));
  require(
      core.is_within_theorem() || problem.is_within(kNearlyExactUnrefined, fit.loss),
      "Jennrich's algorithm needs two modes with at least `rank` independent directions, so it reaches rank ",
      core.identifiable_rank(), " here, not ", rank, "; use refine=True");

  Solution<T> solution = diagnose(problem, std::move(fit), Start::kJennrich);
  if (algebraic.complex_pair) mark_complex_only(solution.report);
  return solution;
}

template <class T>
Solution<T> fit_from(const Problem<T>& problem, Factors<T> start, const Stopping& stopping) {
  // A start for tied modes is symmetric already, and keeps its own weights.
  if (problem.constraints.restrict_a_mode()) start = problem.constrain(std::move(start));
  match_scale(problem.team, problem.data, start);
  return diagnose(problem, problem.refine(std::move(start), stopping), Start::kGiven);
}

#define JENNRICH_INSTANTIATE(T)                                                            \
  template Solution<T> fit_rank(const Problem<T>&, Index, const Stopping&, std::uint64_t); \
  template Solution<T> fit_algebraically(const Problem<T>&, Index, std::uint64_t);         \
  template Solution<T> fit_from(const Problem<T>&, Factors<T>, const Stopping&);
JENNRICH_INSTANTIATE(double)
JENNRICH_INSTANTIATE(Complex)

}  // namespace jennrich::cp
