// The public `decompose_symmetric`: the same engine, with the modes tied.
#include "cp/algebraic/jennrich.hpp"
#include "cp/data/dense.hpp"
#include "cp/data/open.hpp"
#include "cp/solve.hpp"
#include "jennrich/whiten.hpp"

namespace jennrich {
namespace {

template <class T>
cp::Problem<T> symmetric_problem(Team& team, const cp::Data<T>& data) {
  return {team, data, cp::Constraints<T>::symmetric()};
}

template <class T>
cp::Opened<T> open_symmetric(Team& team, TensorView<T> tensor) {
  // Noise need not be symmetric, so this refuses only a tensor that is plainly of another kind. One with
  // independent entries scores about 2.
  constexpr double kMostAsymmetry = 0.2;
  cp::Opened<T> opened = cp::open_dense<T>(team, tensor);
  const auto [n, b, c] = tensor.shape;
  require(n == b && n == c, "a symmetric tensor must be a cube, but this is ", n, " x ", b, " x ", c);
  const auto squared_difference = [scale = opened.frame.scale](T x, T y) {
    const double square = std::norm(scale * (x - y));
    return square > 0 ? square : 0;  // NaN counts for nothing
  };
  double asymmetry = 0;
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j) {
      for (Index k = 0; k < n; ++k) {
        const T entry = tensor(i, j, k);
        asymmetry += squared_difference(entry, tensor(j, i, k)) + squared_difference(entry, tensor(i, k, j));
      }
    }
  }
  require(asymmetry <= kMostAsymmetry * opened.data->squared_norm(),
          "the tensor is not symmetric; average it over the orders of its modes, or use decompose");
  return opened;
}

template <class T>
void check_options(const DecomposeOptions<T>& options) {
  require(!options.nonnegative, "a symmetric decomposition cannot be held non-negative");
  if (!options.init) return;
  check_factors(*options.init);
  const Matrix<T>& first = options.init->factors[0];
  for (int mode : {1, 2}) {
    const Matrix<T>& other = options.init->factors[mode];
    require(
        other.shape() == first.shape() && std::equal(first.data(), first.data() + first.size(), other.data()),
        "init must be finite and symmetric: its three factors the same");
  }
}

// The order is odd, so a term's sign can live in its vector, and then the factors stay equal.
template <class T>
cp::Solution<T> continue_from(const cp::Problem<T>& problem, const cp::Frame& frame, LowRank<T> init,
                              Index rank, DecomposeOptions<T> options) {
  for (Index r = 0; r < init.weights.size(); ++r) {
    if (init.weights(r) >= 0) continue;
    init.weights(r) = -init.weights(r);
    for (Matrix<T>& factor : init.factors) as_eigen(factor).col(r) *= -1;
  }
  options.init = &init;
  return cp::solve(problem, frame, rank, options);
}

// Sorted by weight, unless the terms came from `init`.
template <class T>
SymmetricDecomposition<T> to_result(const Col<double>& weights, const Mat<T>& vectors, Report report,
                                    const DecomposeOptions<T>& options) {
  if (options.init) return {to_vector(weights), to_matrix(vectors), std::move(report)};
  const auto order = descending_order(weights);
  return {to_vector(weights(order)), to_matrix(vectors(Eigen::all, order)), std::move(report)};
}

cp::Solution<double> solve_whitened(Team& team, const Tensor<double>& whitened, const Whitening& whitening,
                                    const DecomposeOptions<double>& options) {
  // Attempts cost the fourth power of the rank, and matter less when refinement follows.
  constexpr int kFewAttempts = 2;
  constexpr Index kHighRank = 100;
  const Index rank = whitened.shape()[0];
  const cp::Dense<double> data(whitened);
  if (!is_well_scaled(data.squared_norm())) {
    throw RankDeficient("the tensor and second_moment are too far apart in scale to share their terms");
  }
  const cp::Problem<double> problem = symmetric_problem<double>(team, data);

  if (options.init) {
    const Mat<double> map = to_eigen(whitening.map.view());
    LowRank<double> init = *options.init;
    require(init.factors[0].shape()[0] == map.rows(), "init's vectors must have length ", map.rows());
    init.factors.fill(to_matrix(product(&team, map.transpose(), as_eigen(init.factors[0]))));
    return continue_from(problem, cp::Frame{{0, 1, 2}}, std::move(init), rank, options);
  }
  Random random(options.seed);
  const int attempts = options.refine || rank > kHighRank ? kFewAttempts : cp::kAttemptsUnrefined;
  cp::Factors<double> start =
      problem.constrain(cp::jennrich_orthogonal(team, whitened, attempts, random).model);
  cp::Refined<double> fit = options.refine ? problem.refine(std::move(start), {options.max_iter, options.tol})
                                           : problem.unrefined(std::move(start));
  return cp::diagnose(problem, std::move(fit), Start::kJennrich);
}

}  // namespace

template <class T>
SymmetricDecomposition<T> decompose_symmetric(TensorView<T> tensor, Index rank,
                                              const DecomposeOptions<T>& options) {
  check_options(options);
  Team team(options.execution);
  const auto [data, frame] = open_symmetric(team, tensor);
  const cp::Problem<T> problem = symmetric_problem(team, *data);
  cp::Solution<T> solution = options.init ? continue_from(problem, frame, *options.init, rank, options)
                                          : cp::solve(problem, frame, rank, options);
  LowRank<T> terms = cp::to_low_rank(solution.model, frame);
  const Eigen::Map<Col<double>> weights(terms.weights.data(), terms.weights.size());
  return to_result<T>(weights, as_eigen(terms.factors[0]), std::move(solution.report), options);
}

// With W'MW = I, the whitened tensor is the sum of w^(-1/2) v^3 over orthonormal v = w^(1/2) W'a.
SymmetricDecomposition<double> decompose_symmetric(TensorView<double> tensor,
                                                   MatrixView<double> second_moment, Index rank,
                                                   const DecomposeOptions<double>& options) {
  check_options(options);
  Team team(options.execution);
  const auto [data, frame] = open_symmetric(team, tensor);
  require(!data->gaps(), "whitening needs every entry, but the tensor holds NaN; leave second_moment out");
  require(second_moment.shape[0] == tensor.shape[0], "second_moment must be ", tensor.shape[0], " x ",
          tensor.shape[0], ", but has ", second_moment.shape[0], " rows");

  Report evidence;
  if (rank == kAutoRank && options.init) rank = options.init->weights.size();
  if (rank == kAutoRank) {
    const cp::Solution<double> chosen = cp::solve(symmetric_problem(team, *data), frame, kAutoRank, options);
    rank = chosen.model.rank();
    evidence = chosen.report;
  }

  EigenOptions eigen_options;
  eigen_options.seed = options.seed;
  eigen_options.execution = options.execution;
  Whitening whitening = whiten(second_moment, rank, eigen_options);
  const MatrixView<double> map = whitening.map.view();
  const Tensor<double> whitened = contract(tensor, {map, map, map}, options.execution);
  cp::Solution<double> solution = solve_whitened(team, whitened, whitening, options);
  solution.report.converged &= whitening.converged;
  cp::copy_rank_evidence(evidence, solution.report);

  const Col<double> norms = solution.model.weights();  // w^(-1/2)
  if (!(norms.minCoeff() > std::sqrt(cp::kNearlyExact) * norms.maxCoeff())) {
    throw RankDeficient("the tensor has fewer than " + std::to_string(rank) +
                        " terms in the span of second_moment; lower the rank");
  }
  const Mat<double> scaled = solution.model[0].colwise().normalized() * norms.asDiagonal();
  const Mat<double> vectors = product(&team, as_eigen(whitening.inverse), scaled);
  return to_result<double>(norms.cwiseAbs2().cwiseInverse(), vectors, std::move(solution.report), options);
}

template SymmetricDecomposition<double> decompose_symmetric(TensorView<double>, Index,
                                                            const DecomposeOptions<double>&);
template SymmetricDecomposition<Complex> decompose_symmetric(TensorView<Complex>, Index,
                                                             const DecomposeOptions<Complex>&);

}  // namespace jennrich
