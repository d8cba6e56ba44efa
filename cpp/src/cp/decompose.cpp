// The public `decompose`. To follow it, read solve.cpp, fit.cpp and search/free_fit.cpp, in that order.
#include "jennrich/decompose.hpp"

#include "cp/data/open.hpp"
#include "cp/solve.hpp"

namespace jennrich {
namespace {

template <class T>
cp::Constraints<T> constraints_for(int order, const DecomposeOptions<T>& options) {
  cp::Constraints<T> constraints;
  if constexpr (kIsComplex<T>) {
    require(!options.nonnegative, "nonnegative=True needs a real tensor");
  } else if (options.nonnegative) {
    for (int mode = 0; mode < order; ++mode) constraints.set(mode, std::make_shared<cp::Nonnegative>());
  }
  return constraints;
}

template <class T>
void sort_by_weight(LowRank<T>& terms) {
  const Eigen::Map<const Col<double>> weights(terms.weights.data(), terms.weights.size());
  const auto order = descending_order(weights);
  for (Matrix<T>& factor : terms.factors) factor = to_matrix(as_eigen(factor)(Eigen::all, order));
  terms.weights = to_vector(weights(order));
}

// Makes each column's largest entry real and positive, in every factor but the first.
template <class T>
void move_signs_to_first_factor(LowRank<T>& terms) {
  for (std::size_t mode = 1; mode < terms.factors.size(); ++mode) {
    for (Index r = 0; r < terms.weights.size(); ++r) {
      auto factor = as_eigen(terms.factors[mode]);
      const T phase = leading_phase(factor.col(r));
      factor.col(r) /= phase;
      as_eigen(terms.factors[0]).col(r) *= phase;
    }
  }
}

template <class T>
Decomposition<T> decompose_dense(const cp::DenseView<T>& tensor, Index rank,
                                 const DecomposeOptions<T>& options) {
  Team team(options.execution);
  const auto [data, frame] = cp::open_dense<T>(team, tensor);
  const cp::Problem<T> problem{team, *data, constraints_for(data->order(), options)};
  cp::Solution<T> solution = cp::solve(problem, frame, rank, options);

  LowRank<T> terms = cp::to_low_rank(solution.model, frame);
  if (!options.init) {
    sort_by_weight(terms);
    move_signs_to_first_factor(terms);
  }
  return {std::move(terms), std::move(solution.report)};
}

}  // namespace

Decomposition<double> decompose(TensorView<double> tensor, Index rank,
                                const DecomposeOptions<double>& options) {
  return decompose_dense<double>(tensor, rank, options);
}

Decomposition<double> decompose(TensorView<float> tensor, Index rank,
                                const DecomposeOptions<double>& options) {
  return decompose_dense<double>(tensor, rank, options);
}

Decomposition<Complex> decompose(TensorView<Complex> tensor, Index rank,
                                 const DecomposeOptions<Complex>& options) {
  return decompose_dense<Complex>(tensor, rank, options);
}

}  // namespace jennrich
