// Scores of new samples under a fitted model, by least squares on their observed entries.
#include <cmath>

#include "jennrich/decompose.hpp"
#include "linalg/mode_product.hpp"
#include "linalg/nonnegative_least_squares.hpp"

namespace jennrich {
namespace {

template <class T>
class SampleSolver {
 public:
  SampleSolver(const LowRank<T>& model, int first, int second, bool nonnegative)
      : design_(to_eigen(khatri_rao(model.factors[first].view(), model.factors[second].view()).view())),
        nonnegative_(nonnegative) {
    // The weights stay out of the equations, which then have the same scale whatever the data's.
    for (Index r = 0; r < design_.cols(); ++r) {
      const double weight = model.weights(r);
      design_.col(r) *= (weight > 0) - (weight < 0);
    }
    require(design_.allFinite(), "the model must be finite");
    gram_ = product(nullptr, adjoint(design_), design_);
    inverse_ = inverse_of_gram(gram_);
  }

  Index length() const { return design_.rows(); }

  // Leaves the residual in `sample`.
  Col<T> solve(Col<T>& sample, const std::vector<Index>& missing) const {
    Mat<T> own_gram;
    Mat<T> own_inverse;
    if (!missing.empty()) {
      Mat<T> observed = design_;
      observed(picks(missing), Eigen::all).setZero();
      own_gram = product(nullptr, adjoint(observed), observed);
      own_inverse = inverse_of_gram(own_gram);
    }
    const Col<T> right = product(nullptr, adjoint(design_), sample);
    Col<T> scores = (missing.empty() ? inverse_ : own_inverse) * right;
    if constexpr (!kIsComplex<T>) {
      if (nonnegative_ && scores.minCoeff() < 0) {
        scores = nonnegative_least_squares(missing.empty() ? gram_ : own_gram, right);
      }
    }
    multiply(nullptr, design_, scores, sample, Update::kSubtract);
    sample(picks(missing)).setZero();
    return scores;
  }

 private:
  Mat<T> design_;
  Mat<T> gram_;
  Mat<T> inverse_;
  bool nonnegative_;
};

// Reads one sample with its missing entries as zeros, and returns the factor that it has been divided by.
template <class T>
double read_sample(MatrixView<T> view, Index number, Col<T>& sample, std::vector<Index>& missing) {
  for (Index i = 0; i < view.shape[0]; ++i) {
    for (Index j = 0; j < view.shape[1]; ++j) sample[i * view.shape[1] + j] = view(i, j);
  }
  missing.clear();
  if (is_well_scaled(sum_of_squares(sample.data(), sample.size()))) return 1;
  for (Index at = 0; at < sample.size(); ++at) {
    if (!Eigen::numext::isnan(sample[at])) continue;
    missing.push_back(at);
    sample[at] = 0;
  }
  require(Index(missing.size()) < sample.size(), "new sample ", number, " has no observed entry; remove it");
  const double largest = std::max(sample.cwiseAbs().maxCoeff(), kTiny);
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
  const auto [first, second] = other_modes(mode);
  require(!(kIsComplex<T> && nonnegative), "a non-negative model needs real samples");
  for (int other : {first, second}) {
    require(samples.shape[other] == model.factors[other].shape()[0], "the new samples have length ",
            samples.shape[other], " in mode ", other, ", but the model has ",
            model.factors[other].shape()[0]);
  }
  const Index count = samples.shape[mode];
  const Index rank = model.weights.size();
  require(rank > 0 && samples.shape[first] > 0 && samples.shape[second] > 0, "the model must not be empty");
  const SampleSolver<T> solver(model, first, second, nonnegative);
  Projection<T> result{Matrix<T>({count, rank}), Vector<double>({count})};
  Team team(execution);
  // In multiply-adds: copying an entry, and two products with a vector, at half a matrix product's speed.
  const double cost_per_entry = 8.0 + 4 * rank;
  const Blocks blocks = Blocks::of_work(count, cost_per_entry * solver.length());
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
