#include "cp/search/search.hpp"

#include "cp/diagnose/terms.hpp"
#include "cp/search/new_terms.hpp"

namespace jennrich::cp {
namespace {

// The schedule. Each new best fit gets the opening, and then the cycle for as long as moves fail.
constexpr Move kOpening = Move::kTradeForResidualTerm;
constexpr std::array kCycle{
    Move::kTradeForRandomTerm, Move::kTradeForRandomTerm, Move::kRestartFromPencil,  //
    Move::kTradeForRandomTerm, Move::kTradeForRandomTerm, Move::kRestartAtRandom,
};

// Bounds the time, however often moves succeed.
constexpr int kMostTries = 40;
// A restart that meets the best fit again is evidence worth this many tries that merely fail.
constexpr int kMetAgain = 4;
// Refinement stops short of its optimum by a few times `tol`. In those units, a rival must win by the first
// of these, and has met the same optimum within the second.
constexpr double kWinningMargin = 10;
constexpr double kSameOptimum = 100;
// Within this factor of the loss that noise explains, a term that the opening did not find is not there.
constexpr double kNearNoise = 1.5;

Move scheduled_move(int n_failures, bool sound) {
  if (n_failures == 0) return kOpening;
  const Move move = kCycle[(n_failures - 1) % kCycle.size()];
  // A degenerate fit's neighbours are degenerate too.
  return move == Move::kTradeForRandomTerm && !sound ? Move::kRestartAtRandom : move;
}

bool is_restart(Move move) { return move == Move::kRestartFromPencil || move == Move::kRestartAtRandom; }

template <class T>
Index least_useful_term(const Factors<T>& model) {
  Index term = 0;
  removal_costs(model).minCoeff(&term);
  return term;
}

template <class T>
Factors<T> trade_for(const Problem<T>& problem, Factors<T> model, const Factors<T>& term) {
  // Enough to show which term has become spare.
  constexpr Stopping kAdjustment{/*max_iter=*/5, /*tol=*/1e-2};
  model.append(term);
  model = problem.refine(std::move(model), kAdjustment).model;
  model.remove(least_useful_term(model));
  return model;
}

template <class T>
Factors<T> trade_at_random(const Problem<T>& problem, Factors<T> model, Random& random) {
  const Index term = least_useful_term(model);
  const double weight = model.weights()[term];
  model.append(random_terms(model.shape, problem.constraints, 1, weight * weight, random));
  model.remove(term);
  return model;
}

}  // namespace

template <class T>
Candidate<T> Search<T>::improve(Candidate<T> best) const {
  int n_failures = 0;
  int evidence = 0;
  for (int n_tries = 0; n_tries < kMostTries; ++n_tries) {
    if (evidence >= patience) break;
    const bool sound = !is_degenerate(problem_.data, best.model);
    if (is_finished(best, sound, n_failures)) break;
    const Move move = scheduled_move(n_failures, sound);
    std::optional<Candidate<T>> rival = try_move(move, best, sound);
    if (!rival) break;

    const double tolerance = stopping_.tol * (best.loss + stopping_.fixed_loss);
    const bool wins = rival->loss < best.loss - kWinningMargin * tolerance;
    // A degenerate fit can always be taken a little further, which is no news.
    const bool is_news = wins && (sound || !is_degenerate(problem_.data, rival->model));
    if (is_news) {
      n_failures = 0;
      evidence = 0;
    } else {
      const bool met_again = sound && is_restart(move) && rival->loss < best.loss + kSameOptimum * tolerance;
      ++n_failures;
      evidence += met_again ? kMetAgain : 1;
    }
    if (wins) {
      best = std::move(*rival);
      record(best);
    }
  }
  return best;
}

template <class T>
bool Search<T>::is_finished(const Candidate<T>& best, bool sound, int n_failures) const {
  if (problem_.is_within(kExactInFloat, best.loss)) return true;
  if (!sound) return false;
  const bool near_will_do = n_failures > 0 && problem_.is_plain_least_squares();
  return best.loss <= (near_will_do ? kNearNoise : 1) * good_enough;
}

template <class T>
std::optional<Candidate<T>> Search<T>::try_move(Move move, const Candidate<T>& best, bool sound) const {
  const Factors<T>& model = best.model;
  switch (move) {
    case Move::kTradeForResidualTerm: {
      const Factors<T> term =
          best_new_term(problem_.team, problem_.data, problem_.constraints, model, random_);
      // A constraint can kill a term, and then even one of noise is better.
      const bool all_live = model.weights().minCoeff() > 0;
      if (sound && all_live && is_noise(problem_.data, term, best.loss, model.rank())) return std::nullopt;
      return refine_trade(trade_for(problem_, model, term), best);
    }
    case Move::kTradeForRandomTerm:
      return refine_trade(trade_at_random(problem_, model, random_), best);
    case Move::kRestartFromPencil:
      if (new_pencil) return start_from(new_pencil(), Start::kJennrich, best.loss);
      [[fallthrough]];
    case Move::kRestartAtRandom:
      break;
  }
  return random_start(model.rank(), best.loss);
}

template <class T>
Candidate<T> Search<T>::refine(Factors<T> model, Lineage lineage, double to_beat) const {
  Candidate<T> fit{problem_.refine(std::move(model), stopping_.racing(to_beat)), lineage};
  record(fit);
  return fit;
}

// The log is not told, as the trade may be refused.
template <class T>
Candidate<T> Search<T>::refine_trade(Factors<T> model, const Candidate<T>& from) const {
  const Lineage lineage{from.lineage.start, from.lineage.n_moves + 1};
  return {problem_.refine(std::move(model), stopping_.racing(from.loss)), lineage};
}

template <class T>
Candidate<T> Search<T>::random_start(Index rank, double to_beat) const {
  const Data<T>& data = problem_.data;
  // At half the data's norm, the start is little worse than nothing, and far from that saddle point.
  Factors<T> model = random_terms(data.shape(), problem_.constraints, rank, data.squared_norm() / 4, random_);
  if (problem_.is_plain_least_squares() && !data.gaps())
    solve_factor(problem_.team, data, model, data.order() - 1);
  return start_from(std::move(model), Start::kFallback, to_beat);
}

template class Search<double>;
template class Search<Complex>;

}  // namespace jennrich::cp
