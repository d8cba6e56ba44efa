// Getting out of local optima. A fit whose residual looks like noise needs none of this.
#pragma once

#include <functional>

#include "jennrich/decompose.hpp"
#include "tensor/gauss_newton.hpp"
#include "tensor/start_log.hpp"

namespace jennrich {

template <class T>
struct Candidate : Fit<T> {
  Lineage lineage;
};

template <class T>
struct Search {
  Team& team;
  const Fibres<T>& tensor;
  Constraint constraint;
  Stopping stopping;
  Random& random;
  StartLog& starts;
  /// A squared error that needs no improving.
  double good_enough = 0;
  /// How many tries in a row may fail.
  int patience = 6;
  /// Another algebraic start, if there can be one.
  std::function<Factors<T>()> new_pencil = nullptr;

  /// Refines a start, or a fit that has come from one, and logs the error that it reaches.
  Candidate<T> refine(Factors<T> model, Lineage lineage, double to_beat = HUGE_VAL) const;
  /// Refines `model`, which is `from` after a move. The log is not told, as the move may be refused.
  Candidate<T> try_move(Factors<T> model, const Candidate<T>& from) const;
  void record(const Candidate<T>& fit) const;
  Factors<T> random_terms(Index rank, double most_squared_norm) const;
  Candidate<T> random_start(Index rank, double to_beat = HUGE_VAL) const;
  /// Tries other starts, and trades the least useful term for one from the residual or a random one.
  Candidate<T> improve(Candidate<T> best) const;
};

/// What the loss of each term adds to the squared error, if one factor may then be solved for again.
template <class T>
Col<double> removal_costs(const Factors<T>& model);

/// Whether large terms cancel one another or hide in the missing entries, as they do on the way to an optimum
/// that does not exist.
template <class T>
bool is_degenerate(const Fibres<T>& tensor, const Factors<T>& model);

/// The nearest model that satisfies the constraint, term by term.
template <class T>
Factors<T> constrain(Team& team, const Fibres<T>& tensor, Factors<T> model, Constraint constraint);

}  // namespace jennrich
