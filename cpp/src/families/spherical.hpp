#pragma once

#include "families/gaussian.hpp"

namespace jennrich {

/// Gaussians with the same variance in every direction, which is the one column of their dispersions.
class Spherical : public Family {
 public:
  /// With `shared`, a maximisation step gives all components one variance. None falls below `least_variance`.
  Spherical(bool shared, double least_variance) : shared_(shared), least_variance_(least_variance) {}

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
  bool shared_;
  double least_variance_;
};

}  // namespace jennrich
