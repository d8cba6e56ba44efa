#include "jennrich/whiten.hpp"
#include "tensor/decompose.hpp"
#include "tensor/jennrich.hpp"

namespace jennrich {
namespace {

// Noise need not be symmetric, so this refuses only a tensor that is plainly of another kind.
template <class T>
void check_symmetric(TensorView<T> tensor, const Fibres<T>& measured) {
  const auto [n, b, c] = tensor.shape;
  require(n == b && n == c, "a symmetric tensor must be a cube, but this is ", n, " x ", b, " x ", c);
  double asymmetry = 0;
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j) {
      for (Index k = 0; k < n; ++k) {
        const double swapped = std::norm(measured.scale() * (tensor(i, j, k) - tensor(j, i, k)));
        const double turned = std::norm(measured.scale() * (tensor(i, j, k) - tensor(i, k, j)));
        asymmetry += (swapped > 0 ? swapped : 0) + (turned > 0 ? turned : 0);  // NaN counts for nothing
      }
    }
  }
  require(asymmetry <= 0.2 * measured.squared_norm(),
          "the tensor is not symmetric; average it over the orders of its modes, or use decompose");
}

template <class T>
void check_options(const DecomposeOptions<T>& options) {
  require(!options.nonnegative, "a symmetric decomposition cannot be held non-negative");
  if (!options.init) return;
  check_factors(*options.init);
  const auto& factors = options.init->factors;
  for (int mode : {1, 2}) {
    require(factors[mode].shape() == factors[0].shape() &&
                std::equal(factors[0].data(), factors[0].data() + factors[0].size(), factors[mode].data()),
            "init must be finite and symmetric: its three factors the same");
  }
}

// The order is odd, so a term's sign can live in its vector.
template <class T>
LowRank<T> with_positive_weights(LowRank<T> terms) {
  for (Index r = 0; r < terms.weights.size(); ++r) {
    if (terms.weights(r) >= 0) continue;
    terms.weights(r) = -terms.weights(r);
    for (Matrix<T>& factor : terms.factors) as_eigen(factor).col(r) *= -1;
  }
  return terms;
}

template <class T>
SymmetricDecomposition<T> arranged(const Col<double>& weights, const Mat<T>& vectors, Report report,
                                   bool keep_order) {
  const auto order = descending_order(keep_order ? Col<double>::Zero(weights.size()) : weights);
  return {to_vector(weights(order)), to_matrix(vectors(Eigen::all, order)), std::move(report)};
}

Solution<double> solve_whitened(Team& team, const Tensor<double>& whitened,
                                const DecomposeOptions<double>& options) {
  constexpr int kAttempts = 8;
  const Fibres<double> tensor(whitened);
  Random random(options.seed);
  // Attempts cost the fourth power of the rank, and matter less when refinement follows.
  const int attempts = options.refine || tensor.length() > 100 ? kAttempts / 4 : kAttempts;
  Factors<double> model = jennrich_orthogonal(team, whitened, attempts, random).model;
  model = constrain(team, tensor, std::move(model), Constraint::kSymmetric);
  const Stopping stopping{options.max_iter, options.tol};
  Fit<double> fit = options.refine
                        ? gauss_newton(team, tensor, std::move(model), Constraint::kSymmetric, stopping)
                        : unrefined(team, tensor, std::move(model));
  return diagnose(team, tensor, Constraint::kSymmetric, std::move(fit), Start::kJennrich);
}

}  // namespace

template <class T>
SymmetricDecomposition<T> decompose_symmetric(TensorView<T> source, Index rank,
                                              const DecomposeOptions<T>& options) {
  check_options(options);
  Team team(options.execution);
  const Fibres<T> tensor(team, source);
  check_symmetric(source, tensor);
  DecomposeOptions<T> adjusted = options;
  LowRank<T> init;
  if (options.init) adjusted.init = &(init = with_positive_weights(*options.init));
  Decomposition<T> found =
      publish(tensor, solve(team, tensor, rank, Constraint::kSymmetric, adjusted), false);
  const Eigen::Map<Col<double>> weights(found.weights.data(), found.weights.size());
  return arranged<T>(weights, as_eigen(found.factors[0]), std::move(found.report), options.init);
}

// With W'MW = I, the whitened tensor is the sum of w^(-1/2) v^3 over orthonormal v = w^(1/2) W'a.
SymmetricDecomposition<double> decompose_symmetric(TensorView<double> source,
                                                   MatrixView<double> second_moment, Index rank,
                                                   const DecomposeOptions<double>& options) {
  check_options(options);
  Team team(options.execution);
  const Fibres<double> measured(team, source);
  check_symmetric(source, measured);
  require(measured.n_missing() == 0,
          "whitening needs every entry, but the tensor holds NaN; leave second_moment out");
  require(second_moment.shape[0] == source.shape[0], "second_moment must be ", source.shape[0], " x ",
          source.shape[0], ", but has ", second_moment.shape[0], " rows");
  Report evidence;
  if (rank == kAutoRank && options.init) rank = options.init->weights.size();
  if (rank == kAutoRank) {
    const Solution<double> chosen = solve(team, measured, kAutoRank, Constraint::kSymmetric, options);
    rank = chosen.model.rank(), evidence = chosen.report;
  }
  EigenOptions eigen_options;
  eigen_options.seed = options.seed, eigen_options.execution = options.execution;
  Whitening whitening = whiten(second_moment, rank, eigen_options);
  const ModeMaps<double> maps{whitening.map.view(), whitening.map.view(), whitening.map.view()};
  const Tensor<double> whitened = contract(source, maps, options.execution);
  const double size = sum_of_squares(whitened.data(), whitened.size());
  if (!(size > 1e-200 && size < 1e200)) {
    throw RankDeficient("the tensor and second_moment are too far apart in scale to share their terms");
  }

  Solution<double> solution;
  if (options.init) {
    require(options.init->factors[0].shape()[0] == source.shape[0], "init's vectors must have length ",
            source.shape[0]);
    LowRank<double> init = with_positive_weights(*options.init);
    for (Matrix<double>& factor : init.factors) {
      factor = to_matrix(product(&team, as_eigen(whitening.map).transpose(), as_eigen(factor)));
    }
    DecomposeOptions<double> adjusted = options;
    adjusted.init = &init;
    solution = solve(team, Fibres<double>(whitened), rank, Constraint::kSymmetric, adjusted);
  } else {
    solution = solve_whitened(team, whitened, options);
  }
  const Col<double> lengths = solution.model.weights();
  if (!(lengths.minCoeff() > 1e-12 * lengths.maxCoeff())) {
    throw RankDeficient("the tensor has fewer than " + std::to_string(rank) +
                        " terms in the span of second_moment; lower the rank");
  }
  solution.report.converged &= whitening.converged;
  const Mat<double> scaled = solution.model[0].colwise().normalized() * lengths.asDiagonal();
  solution.report.spectrum = evidence.spectrum, solution.report.rank_trials = evidence.rank_trials;
  return arranged<double>(lengths.cwiseAbs2().cwiseInverse(),
                          product(&team, as_eigen(whitening.inverse), scaled), std::move(solution.report),
                          options.init);
}

template SymmetricDecomposition<double> decompose_symmetric(TensorView<double>, Index,
                                                            const DecomposeOptions<double>&);
template SymmetricDecomposition<Complex> decompose_symmetric(TensorView<Complex>, Index,
                                                             const DecomposeOptions<Complex>&);

}  // namespace jennrich
