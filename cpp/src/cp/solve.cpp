#include "cp/solve.hpp"

#include "cp/fit.hpp"
#include "cp/search/choose_rank.hpp"
#include "linalg/mode_product.hpp"

namespace jennrich::cp {
namespace {

// Returns the rank, which `init` may set.
template <class T>
Index check_request(const Shape& shape, Index rank, const DecomposeOptions<T>& options) {
  // About how many copies of the factors, and of an r x r matrix, a step of refinement holds.
  constexpr double kCopies = 16;
  require(rank >= 0, "rank must be at least 1, but is ", rank);
  require(options.max_iter >= 0, "max_iter must not be negative, but is ", options.max_iter);
  require(options.tol >= 0, "tol must not be negative, but is ", options.tol);
  if (options.init) {
    const Index given = options.init->weights.size();
    require(given > 0 && (rank == kAutoRank || rank == given), "init has rank ", given, ", but rank is ",
            rank);
    require(options.refine, "init is a start for refinement, so it cannot go with refine=False");
    rank = given;
  }
  require_memory(kCopies * sizeof(T) * rank * (1.0 * rank + total_length(shape)),
                 "a decomposition of this rank");
  return rank;
}

// A negative weight's sign goes to the original's first mode.
template <class T>
Factors<T> from_low_rank(const LowRank<T>& init, const Shape& shape, const Frame& frame) {
  check_factors(init);
  Factors<T> model(shape, init.weights.size());
  for (int mode = 0; mode < model.order(); ++mode) {
    const int original_mode = frame.modes[mode];
    const Matrix<T>& factor = init.factors.at(original_mode);
    require(factor.shape()[0] == shape[mode], "init's factor ", original_mode, " has ", factor.shape()[0],
            " rows, but that mode has length ", shape[mode]);
    model[mode] = to_eigen(factor.view());
    for (Index r = 0; r < model.rank(); ++r) {
      const double weight = original_mode == 0 ? init.weights(r) : std::abs(init.weights(r));
      model[mode].col(r) *= root(weight, model.order()) * root(frame.scale, model.order());
    }
  }
  require(model.weights().allFinite(), "init must be finite, and near the tensor in scale");
  return model;
}

// Adds terms of zero, if a lower rank was exact.
template <class T>
Solution<T> padded_to(Index rank, Solution<T> solution) {
  if (solution.model.rank() >= rank) return solution;
  solution.model.pad_to(rank);
  solution.report.unique = false;
  // No start was the algebraic solution of this rank.
  solution.report.start = Start::kFallback;
  for (StartTrial& trial : solution.report.starts) trial.start = Start::kFallback;
  return solution;
}

}  // namespace

template <class T>
Solution<T> solve(const Problem<T>& problem, const Frame& frame, Index rank,
                  const DecomposeOptions<T>& options) {
  const Shape& shape = problem.data.shape();
  rank = check_request(shape, rank, options);
  const Stopping stopping{options.max_iter, options.tol};
  if (options.init) return fit_from(problem, from_low_rank(*options.init, shape, frame), stopping);
  if (rank != kAutoRank) {
    return padded_to(rank, options.refine ? fit_rank(problem, rank, stopping, options.seed)
                                          : fit_algebraically(problem, rank, options.seed));
  }
  // The choice is made with refined fits, since an unrefined one leaves more than noise.
  Solution<T> chosen = choose_rank(problem, frame, stopping, options.seed);
  if (options.refine) return padded_to(1, std::move(chosen));
  Solution<T> algebraic = fit_algebraically(problem, chosen.model.rank(), options.seed);
  copy_rank_evidence(chosen.report, algebraic.report);
  return padded_to(1, std::move(algebraic));
}

template <class T>
LowRank<T> to_low_rank(const Factors<T>& model, const Frame& frame) {
  const Col<double> weights = model.weights() / frame.scale;
  require(weights.allFinite(), "the weights are too large for a float64; scale the tensor down");
  LowRank<T> terms{to_vector(weights), {}};
  for (int mode = 0; mode < model.order(); ++mode) {
    Mat<T> factor = model[mode];
    for (auto column : factor.colwise()) {
      if (column.squaredNorm() == 0) column.setOnes();
      column.normalize();
    }
    terms.factors.at(frame.modes[mode]) = to_matrix(factor);
  }
  return terms;
}

#define JENNRICH_INSTANTIATE(T)                                                                   \
  template Solution<T> solve(const Problem<T>&, const Frame&, Index, const DecomposeOptions<T>&); \
  template LowRank<T> to_low_rank(const Factors<T>&, const Frame&);
JENNRICH_INSTANTIATE(double)
JENNRICH_INSTANTIATE(Complex)

}  // namespace jennrich::cp
