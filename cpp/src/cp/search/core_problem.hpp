#pragma once

#include "cp/algebraic/jennrich.hpp"
#include "cp/data/dense.hpp"
#include "cp/search/search.hpp"

namespace jennrich::cp {

/// Directions kept beyond the rank, so that the core's optimum is close to the tensor's.
inline constexpr Index kSpareDirections = 4;

/// Least squares on the core of a compressed three-way tensor, where a step costs next to nothing.
template <class T>
class CoreProblem {
 public:
  CoreProblem(Team& team, const Data<T>& data, Index rank, const Factors<T>& fill, Random& random)
      : team_(team),
        random_(random),
        rank_(rank),
        tucker_(data.compress(team, rank + kSpareDirections, fill, random)),
        core_(tucker_.core),
        identifiable_rank_(cp::identifiable_rank(tucker_)),
        outside_(std::max(data.squared_norm() - core_.squared_norm(), 0.0)) {}
  CoreProblem(const CoreProblem&) = delete;

  const Tucker<T>& tucker() const { return tucker_; }
  Index identifiable_rank() const { return identifiable_rank_; }
  bool is_within_theorem() const { return rank_ <= identifiable_rank_; }

  /// Jennrich's answer, at the highest rank that it reaches if that is lower than the one asked for.
  AlgebraicFit<T> solve(int attempts) const {
    return jennrich(team_, tucker_, std::min(rank_, identifiable_rank_), attempts, random_);
  }

  /// Projects a fit of the tensor, and takes the rest of its squared error to lie outside the core. With
  /// gaps, the norms cannot tell that.
  Factors<T> adopt(const Refined<T>& fit) {
    Factors<T> projected = tucker_.project(fit.model);
    outside_ = std::max(fit.loss - core_.squared_error(team_, projected), 0.0);
    return projected;
  }

  Search<T> search(Stopping stopping, StartLog& starts) const {
    stopping.fixed_loss = outside_;
    Search<T> search({team_, core_}, stopping, random_, starts);
    search.good_enough = noise_inside();
    search.patience = affordable(is_within_theorem() ? Patience::kOnCore : Patience::kWithoutJennrich);
    if (is_within_theorem()) search.new_pencil = [this] { return solve(1).model; };
    return search;
  }

  /// Refines Jennrich's answer where there is one. An exact fit of lower rank is left at that rank.
  Candidate<T> first_fit(const Search<T>& search, const AlgebraicFit<T>& algebraic) const {
    if (is_within_theorem()) return search.start_from(algebraic.model, Start::kJennrich);
    const bool lower_rank_fits = algebraic.squared_error < kNearlyExactUnrefined * core_.squared_norm();
    if (!lower_rank_fits) return search.random_start(rank_);
    Candidate<T> lower = search.start_from(algebraic.model, Start::kFallback);
    if (lower.loss > kNearlyExact * core_.squared_norm()) lower.model.pad_to(rank_);
    return lower;
  }

  /// Whether the core is far closer to a complex tensor of this rank than the best real fit came.
  bool fits_only_over_complex(double real_error) const {
    // Complex factors have twice the parameters, so they always fit noise somewhat better.
    constexpr double kFarCloser = 0.1;
    if (!is_within_theorem()) return false;
    if (real_error <= std::max(noise_inside(), kExactUnrefined * core_.squared_norm())) return false;
    Tucker<Complex> copy{Tensor<Complex>(tucker_.core.shape()), {}, tucker_.spectra};
    std::copy_n(tucker_.core.data(), copy.core.size(), copy.core.data());
    const double complex_error = jennrich(team_, copy, rank_, 1, random_).squared_error;
    return complex_error + outside_ < kFarCloser * (real_error + outside_);
  }

 private:
  // What white noise of the size seen outside the core would leave inside it. Zero if too little is outside
  // to measure the noise.
  double noise_inside() const {
    constexpr double kLeastOutside = 0.25;
    // The core holds more than its part, because the spare directions were picked as the noisiest.
    constexpr double kPerCoreEntry = 1.25;
    constexpr double kPerSpareEntry = 2;
    Shape shape;
    for (const Mat<T>& basis : tucker_.bases) shape.push_back(basis.rows());
    const double inside = n_entries(core_.shape());
    const double freedom = n_entries(shape) - inside - 1.0 * rank_ * total_length(shape);
    if (freedom < kLeastOutside * n_entries(shape)) return 0;
    const double variance = outside_ / freedom;
    return variance * (kPerCoreEntry * inside + kPerSpareEntry * kSpareDirections * total_length(shape));
  }

  // Each try on a large core takes seconds, so fewer may fail there.
  int affordable(int patience) const {
    // In multiply-adds, for the tries that fail.
    constexpr double kBudget = 2e10;
    // A try makes about this many products with the core, and for each this many with the factors.
    constexpr double kCoreProducts = 100;
    constexpr double kFactorProducts = 25;
    constexpr int kLeastPatience = 2;
    const double per_term = n_entries(core_.shape()) + kFactorProducts * total_length(core_.shape()) * rank_;
    return static_cast<int>(
        std::clamp<double>(kBudget / (kCoreProducts * rank_ * per_term), kLeastPatience, patience));
  }

  Team& team_;
  Random& random_;
  Index rank_;
  Tucker<T> tucker_;
  Dense<T> core_;
  Index identifiable_rank_;
  double outside_;  ///< The squared error that no model of the core can remove.
};

}  // namespace jennrich::cp
