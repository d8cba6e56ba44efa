// CP decomposition by Jennrich's algorithm, then damped Gauss-Newton. T is double or Complex.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "jennrich/array.hpp"
#include "jennrich/contract.hpp"
#include "jennrich/exceptions.hpp"
#include "jennrich/execution.hpp"

namespace jennrich {

/// As a rank: choose it from the data.
inline constexpr Index kAutoRank = 0;

/// What an answer grew from. kJennrich is the algebraic solution of the answer's own rank, and no other.
enum class Start { kFallback, kJennrich, kGiven };

/// One start that was tried.
struct StartTrial {
  Start start;
  double objective;  ///< The relative error that it had reached when it was dropped, or at the end.
};

/// One rank that was tried while choosing.
struct RankTrial {
  Index rank;
  double relative_error;
  double core_consistency;
  bool accepted;
};

struct Report {
  double relative_error = 0;  ///< Over the observed entries.
  /// Whether refinement met its tolerance. Without refinement, whether the fit is exact to rounding.
  bool converged = false;
  int n_iter = 0;  ///< Steps of the last refinement, on the whole tensor.
  Start start = Start::kFallback;
  /// The factors meet Jennrich's or Kruskal's condition, the fit is neither degenerate nor complex only,
  /// every term stands above the noise, and the gaps leave no factor free.
  bool unique = false;
  /// Up to 100, for a tensor that is trilinear within the span of the factors. NaN past the theorem's range.
  double core_consistency = 0;
  bool degenerate = false;       ///< Large terms cancel one another, or hide in the missing entries.
  bool complex_only = false;     ///< The tensor is real, and has this rank only over the complex numbers.
  std::vector<double> spectrum;  ///< With kAutoRank: the singular values behind the choice.
  std::vector<RankTrial> rank_trials;  ///< With kAutoRank.
  std::vector<StartTrial> starts;
  int n_moves = 0;  ///< The search's accepted moves, from the answer's start to the answer.
};

template <class T>
struct DecomposeOptions {
  /// False gives the algebraic answer alone.
  bool refine = true;
  bool nonnegative = false;
  /// Continue from these factors, keeping their order and signs.
  const LowRank<T>* init = nullptr;
  int max_iter = 500;
  /// Stop when a step promises less than this share of the squared error.
  double tol = 1e-7;
  std::uint64_t seed = 0;
  Execution execution = {};
};

/// Unit columns and descending, non-negative weights. In the last two factors each column's largest entry is
/// real and positive, so the first factor carries the sign.
template <class T>
struct Decomposition : LowRank<T> {
  Report report;
};

/// NaN entries are missing.
Decomposition<double> decompose(TensorView<double> tensor, Index rank = kAutoRank,
                                const DecomposeOptions<double>& options = {});
Decomposition<double> decompose(TensorView<float> tensor, Index rank = kAutoRank,
                                const DecomposeOptions<double>& options = {});
Decomposition<Complex> decompose(TensorView<Complex> tensor, Index rank = kAutoRank,
                                 const DecomposeOptions<Complex>& options = {});

/// The sum over r of weights[r] times the third outer power of column r. Weights are descending.
template <class T>
struct SymmetricDecomposition {
  Vector<double> weights;
  Matrix<T> vectors;
  Report report;
};

/// Unit columns.
template <class T>
SymmetricDecomposition<T> decompose_symmetric(TensorView<T> tensor, Index rank = kAutoRank,
                                              const DecomposeOptions<T>& options = {});

/// `second_moment` has the same weights and vectors as `tensor`, which fixes the vectors' true scale. The
/// report describes the whitened tensor. Throws RankDeficient if the two do not share `rank` terms.
SymmetricDecomposition<double> decompose_symmetric(TensorView<double> tensor,
                                                   MatrixView<double> second_moment, Index rank = kAutoRank,
                                                   const DecomposeOptions<double>& options = {});

template <class T>
struct Projection {
  Matrix<T> scores;          ///< A row for each new sample, on the scale of that mode's factor.
  Vector<double> residuals;  ///< Each sample's residual norm over its observed entries.
};

/// Least-squares scores of new samples, stacked along `mode`, with the other two factors held fixed.
template <class T>
Projection<T> project(const LowRank<T>& model, TensorView<T> samples, int mode, bool nonnegative = false,
                      const Execution& execution = {});

}  // namespace jennrich
