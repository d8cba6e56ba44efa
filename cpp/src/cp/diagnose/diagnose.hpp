// Whether a fit can be trusted.
#pragma once

#include "cp/problem.hpp"
#include "cp/search/start_log.hpp"

namespace jennrich::cp {

/// A model in the data's frame, and the report on it.
template <class T>
struct Solution {
  Factors<T> model;
  Report report;
};

/// Judges a finished fit, which grew from one of `starts`.
template <class T>
Solution<T> diagnose(const Problem<T>& problem, Refined<T> fit, StartLog starts, Lineage lineage);

/// The same, where only one start was tried.
template <class T>
Solution<T> diagnose(const Problem<T>& problem, Refined<T> fit, Start start) {
  StartLog starts(problem.data.squared_norm());
  const Lineage lineage = starts.open(start);
  return diagnose(problem, std::move(fit), std::move(starts), lineage);
}

}  // namespace jennrich::cp
