#pragma once

#include "families/gaussian.hpp"

namespace jennrich {

/// Gaussians whose columns are independent. A component's dispersions are its variances.
class Diagonal : public Family {
 public:
  /// With `is_spherical`, a maximisation step gives all of a component's columns one variance. `Spherical` is
  /// faster at that, but takes no gaps.
  Diagonal(Regularisation regularisation, bool is_spherical)
      : regularisation_(std::move(regularisation)), is_spherical_(is_spherical) {}

  Gaps gaps() const override { return Gaps::kAllowed; }
  Index check(const Components& components) const override;
  Index n_parameters(Index n_components, Index n_features) const override;
  std::unique_ptr<Scorer<double>> scorer(const Components& components,
                                         const Col<double>& weights) const override;
  std::unique_ptr<Scorer<float>> float_scorer(const Components& components,
                                              const Col<double>& weights) const override;
  double least_plausible(const Components& components, const Col<double>& weights) const override;
  Maximised maximise(const Components& components, const Statistics& statistics) const override;
  std::optional<Split> split(const Components& components, Index j, const Chunk& chunk,
                             const std::vector<Index>& members, Random& random) const override;
  void merge(Components& components, Index i, Index j, double fraction) const override;
  double merge_loss(const Components& components, Index i, Index j, double fraction) const override;
  Widened widen_collapsed(const Components& components, const Col<double>& weights,
                          const Mask& has_few_rows) const override;

 private:
  Regularisation regularisation_;
  bool is_spherical_;
};

}  // namespace jennrich
