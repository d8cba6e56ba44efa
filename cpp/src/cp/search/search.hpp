// Getting out of local optima. A fit whose residual looks like noise needs none of this.
#pragma once

#include <functional>

#include "cp/problem.hpp"
#include "cp/search/start_log.hpp"

namespace jennrich::cp {

/// How many tries in a row may fail.
struct Patience {
  /// Each try costs many passes over the data.
  static constexpr int kOnTensor = 6;
  /// Tries are cheap.
  static constexpr int kOnCore = 12;
  /// The search must do all of the work.
  static constexpr int kWithoutJennrich = 18;
};

/// Competing fits need only be told apart.
inline Stopping roughly(const Stopping& final) {
  constexpr int kMostSteps = 80;
  constexpr double kLeastTol = 1e-5;
  return {std::min(final.max_iter, kMostSteps), std::max(final.tol, kLeastTol)};
}

template <class T>
struct Candidate : Refined<T> {
  Lineage lineage;
};

enum class Move {
  kTradeForResidualTerm,  ///< Add the residual's best term, let all adjust, and drop the least useful.
  kTradeForRandomTerm,    ///< Replace the least useful term by a random one.
  kRestartFromPencil,     ///< Jennrich's algorithm with new random pencils.
  kRestartAtRandom,
};

template <class T>
class Search {
 public:
  Search(const Problem<T>& problem, const Stopping& stopping, Random& random, StartLog& starts)
      : problem_(problem), stopping_(stopping), random_(random), starts_(starts) {}

  /// A loss that needs no improving.
  double good_enough = 0;
  int patience = Patience::kOnTensor;
  /// Makes another algebraic start, if there can be one.
  std::function<Factors<T>()> new_pencil;

  /// Refines a fit, and logs the loss that its start has now reached.
  Candidate<T> refine(Factors<T> model, Lineage lineage, double to_beat = HUGE_VAL) const;
  /// The same, for a new start.
  Candidate<T> start_from(Factors<T> model, Start start, double to_beat = HUGE_VAL) const {
    return refine(std::move(model), starts_.open(start), to_beat);
  }
  Candidate<T> random_start(Index rank, double to_beat = HUGE_VAL) const;
  /// Tries moves until nothing is left to find, or patience runs out.
  Candidate<T> improve(Candidate<T> best) const;

 private:
  bool is_finished(const Candidate<T>& best, bool sound, int n_failures) const;
  /// `sound` is whether `best` is not degenerate. Empty if the move shows that the residual is only noise.
  std::optional<Candidate<T>> try_move(Move move, const Candidate<T>& best, bool sound) const;
  Candidate<T> refine_trade(Factors<T> model, const Candidate<T>& from) const;
  void record(const Candidate<T>& fit) const { starts_.record(fit.lineage, fit.loss + stopping_.fixed_loss); }

  Problem<T> problem_;
  Stopping stopping_;
  Random& random_;
  StartLog& starts_;
};

extern template class Search<double>;
extern template class Search<Complex>;

}  // namespace jennrich::cp
