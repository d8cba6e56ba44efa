#include "cp/search/free_fit.hpp"

#include "cp/diagnose/terms.hpp"
#include "cp/search/core_problem.hpp"

namespace jennrich::cp {
namespace {

// The routes to a free fit. They share one stream of random numbers and one log.
template <class T>
struct Routes {
  Team& team;
  const Data<T>& data;
  Index rank;
  Stopping stopping;
  Random& random;
  StartLog& starts;

  // Compress, solve by Jennrich's algorithm, search the core, and expand.
  FreeFit<T> through_core() const {
    const CoreProblem<T> core(team, data, rank, first_fill(), random);
    const Search<T> search = core.search(stopping, starts);
    const AlgebraicFit<T> algebraic = core.solve(1);
    Candidate<T> fit = core.first_fit(search, algebraic);
    // The core of a roughly filled tensor is not worth a search.
    if (!data.gaps()) fit = search.improve(std::move(fit));
    const bool complex_only = algebraic.complex_pair && core.fits_only_over_complex(fit.loss);
    fit.model = core.tucker().expand(fit.model);
    if (data.gaps()) fit = search_with_gaps(std::move(fit));
    return {std::move(fit), core.is_within_theorem(), complex_only};
  }

  FreeFit<T> through_shortened(const Shortened<T>& shortened) const {
    StartLog its_starts(shortened.data->squared_norm());
    FreeFit<T> found = search_free_fit(team, *shortened.data, rank, stopping, random, its_starts);
    starts.adopt(its_starts, shortened.lost_fraction(data));
    found.best.model = shortened.expand(found.best.model, data);
    return found;
  }

  FreeFit<T> from_random_start() const {
    Search<T> search({team, data}, stopping, random, starts);
    search.patience = Patience::kWithoutJennrich;
    return {search.improve(search.random_start(rank))};
  }

 private:
  // A rough model of rank one, to stand in for missing entries while the subspaces are found.
  Factors<T> first_fill() const {
    constexpr Stopping kRough{/*max_iter=*/2, /*tol=*/1e-2};
    if (!data.gaps()) return {};
    const Tucker<T> leading = data.compress(team, 1, {}, random);
    Factors<T> term(Shape(data.order(), 1), 1);
    term.stacked.setOnes();
    term.stacked(0, 0) = leading.core(0, 0, 0);
    return Problem<T>{team, data}.refine(leading.expand(term), kRough).model;
  }

  Candidate<T> search_with_gaps(Candidate<T> fit) const {
    // A fill favours the fit that it came from. With more missing than this, its core's verdict is not final.
    constexpr double kFewMissing = 0.1;
    const Problem<T> problem{team, data};
    const Search<T> search(problem, stopping, random, starts);
    fit.model.pad_to(rank);
    fit = search.refine(std::move(fit.model), fit.lineage);
    if (problem.is_within(kNearlyExact, fit.loss)) return fit;
    if (is_degenerate(data, fit.model)) return search.improve(std::move(fit));

    fit = search_refilled_core(search, std::move(fit));
    const bool is_final = fit.converged && data.n_missing() <= kFewMissing * n_entries(data.shape());
    return is_final ? fit : search.improve(std::move(fit));
  }

  // Fills the gaps from a real fit, and searches the core of that tensor for a better one.
  Candidate<T> search_refilled_core(const Search<T>& on_tensor, Candidate<T> fit) const {
    CoreProblem<T> core(team, data, rank, fit.model, random);
    Factors<T> projected = core.adopt(fit);
    const Search<T> on_core = core.search(stopping, starts);
    const Candidate<T> holder = on_core.refine(std::move(projected), fit.lineage);
    const Candidate<T> best = on_core.improve(holder);
    if (best.loss < holder.loss) {
      Candidate<T> rival = on_tensor.refine(core.tucker().expand(best.model), best.lineage, fit.loss);
      if (rival.loss < fit.loss) fit = std::move(rival);
    }
    starts.record(fit.lineage, fit.loss);
    return fit;
  }
};

}  // namespace

template <class T>
FreeFit<T> search_free_fit(Team& team, const Data<T>& data, Index rank, const Stopping& stopping,
                           Random& random, StartLog& starts) {
  const Routes<T> routes{team, data, rank, stopping, random, starts};
  if (const auto shortened = data.shorten(team, rank + kSpareDirections, random)) {
    return routes.through_shortened(*shortened);
  }
  // Jennrich's algorithm is three-way.
  return data.order() == 3 ? routes.through_core() : routes.from_random_start();
}

template FreeFit<double> search_free_fit(Team&, const Data<double>&, Index, const Stopping&, Random&,
                                         StartLog&);
template FreeFit<Complex> search_free_fit(Team&, const Data<Complex>&, Index, const Stopping&, Random&,
                                          StartLog&);

}  // namespace jennrich::cp
