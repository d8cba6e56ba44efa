// Scores of new samples under a fitted model, by least squares on their observed entries.
#include <cmath>

#include "jennrich/decompose.hpp"
#include "linalg/solvers.hpp"
#include "tensor/mode_product.hpp"

namespace jennrich {
namespace {

// Lawson and Hanson's active-set method, on the normal equations.
Col<double> nonnegative_solution(const Mat<double>& gram, const Col<double>& right) {
  Col<double> x = Col<double>::Zero(right.size());
  std::vector<Index> free;
  for (Index round = 0; round < 4 * right.size(); ++round) {
    Col<double> slope = right - gram * x;
    slope(picks(free)).setZero();
    Index entering = 0;
    if (!(slope.maxCoeff(&entering) > 1e-13 * right.cwiseAbs().maxCoeff())) break;
    free.push_back(entering);
    while (!free.empty()) {
      const Col<double> target = inverse_of_gram<double>(gram(picks(free), picks(free))) * right(picks(free)),
                        now = x(picks(free));
      Index leaving = 0;
      const double reach =
          (target.array() < 0).select(now.array() / (now - target).array(), 1).minCoeff(&leaving);
      x(picks(free)) = (now + reach * (target - now)).cwiseMax(0);
      if (reach >= 1) break;
      x[free[leaving]] = 0;
      free.erase(free.begin() + leaving);
    }
  }
  return x;
}

template <class T>
class SampleSolver {
 public:
  SampleSolver(const LowRank<T>& model, int first, int second, bool nonnegative)
      : design_(to_eigen(khatri_rao(model.factors[first].view(), model.factors[second].view()).view())),
        nonnegative_(nonnegative) {
    // The weights stay out of the equations, which then have the same scale whatever the data's.
    for (Index r = 0; r < design_.cols(); ++r)
      design_.col(r) *= model.weights(r) > 0 ? 1 : model.weights(r) < 0 ? -1 : 0;
    require(design_.allFinite(), "the model must be finite");
    gram_ = product(nullptr, adjoint(design_), design_);
    inverse_ = inverse_of_gram(gram_);
  }

  Index length() const { return design_.rows(); }

  // Leaves the residual in `sample`.
  Col<T> solve(Col<T>& sample, const std::vector<Index>& missing) const {
    Mat<T> own_gram, own_inverse;
    if (!missing.empty()) {
      Mat<T> observed = design_;
      observed(picks(missing), Eigen::all).setZero();
      own_gram = product(nullptr, adjoint(observed), observed);
      own_inverse = inverse_of_gram(own_gram);
    }
    const Col<T> right = product(nullptr, adjoint(design_), sample);
    Col<T> scores = (missing.empty() ? inverse_ : own_inverse) * right;
    if constexpr (!kIsComplex<T>) {
      if (nonnegative_ && scores.minCoeff() < 0)
        scores = nonnegative_solution(missing.empty() ? gram_ : own_gram, right);
    }
    multiply(nullptr, design_, scores, sample, Update::kSubtract);
    sample(picks(missing)).setZero();
    return scores;
  }

 private:
  Mat<T> design_, gram_, inverse_;
  bool nonnegative_;
};

// Reads one sample with its missing entries as zeros, and returns the factor that it has been divided by.
template <class T>
double read_sample(MatrixView<T> view, Index number, Col<T>& sample, std::vector<Index>& missing) {
  for (Index i = 0, at = 0; i < view.shape[0]; ++i) {
    for (Index j = 0; j < view.shape[1]; ++j) sample[at++] = view(i, j);
  }
  missing.clear();
  const double size = sum_of_squares(sample.data(), sample.size());
  if (size > 1e-200 && size < 1e200) return 1;
  for (Index at = 0; at < sample.size(); ++at) {
    if (sample[at] != sample[at]) missing.push_back(at), sample[at] = 0;
  }
  require(Index(missing.size()) < sample.size(), "new sample ", number, " has no observed entry; remove it");
  const double largest = std::max(sample.cwiseAbs().maxCoeff(), 1e-300);
  require(std::isfinite(largest), "new sample ", number,
          " holds infinity; mark entries that are unknown with NaN");
  sample *= 1 / largest;
  return largest;
}

}  // namespace

template <class T>
Projection<T> project(const LowRank<T>& model, TensorView<T> samples, int mode, bool nonnegative,
                      const Execution& execution) {
  check_factors(model);
  require(0 <= mode && mode < 3, "mode must be 0, 1 or 2, but is ", mode);
  require(!(kIsComplex<T> && nonnegative), "a non-negative model needs real samples");
  const int first = mode == 0 ? 1 : 0, second = mode == 2 ? 1 : 2;
  for (int other : {first, second}) {
    require(samples.shape[other] == model.factors[other].shape()[0], "the new samples have length ",
            samples.shape[other], " in mode ", other, ", but the model has ",
            model.factors[other].shape()[0]);
  }
  const Index count = samples.shape[mode], rank = model.weights.size();
  require(rank > 0 && samples.shape[first] > 0 && samples.shape[second] > 0, "the model must not be empty");
  const SampleSolver<T> solver(model, first, second, nonnegative);
  Projection<T> result{Matrix<T>({count, rank}), Vector<double>({count})};
  Team team(execution);
  const Blocks blocks = Blocks::of_work(count, (8.0 + 4 * rank) * solver.length());
  team.for_each(blocks.count(), [&](Index block, int) {
    Col<T> sample(solver.length());
    std::vector<Index> missing;
    for (Index i = blocks.begin(block); i < blocks.end(block); ++i) {
      const double unit = read_sample(slice(samples, mode, i), i, sample, missing);
      const Col<T> scores = solver.solve(sample, missing);
      for (Index r = 0; r < rank; ++r) {
        result.scores(i, r) = model.weights(r) == 0 ? T(0) : scores[r] * (unit / std::abs(model.weights(r)));
      }
      result.residuals(i) = unit * std::sqrt(sum_of_squares(sample.data(), sample.size()));
    }
  });
  return result;
}

template Projection<double> project(const LowRank<double>&, TensorView<double>, int, bool, const Execution&);
template Projection<Complex> project(const LowRank<Complex>&, TensorView<Complex>, int, bool,
                                     const Execution&);

}  // namespace jennrich
