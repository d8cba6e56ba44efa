// Gaussians whose columns are correlated. Their covariances are packed as in covariance.hpp.
#pragma once

#include "families/covariance.hpp"
#include "families/gaussian.hpp"

namespace jennrich {

class Correlated : public Family {
 public:
  explicit Correlated(Regularisation regularisation) : regularisation_(std::move(regularisation)) {}

  Gaps gaps() const override { return Gaps::kAllowed; }
  std::unique_ptr<Scorer<double>> scorer(const Components& components,
                                         const Col<double>& weights) const override;
  std::unique_ptr<Scorer<float>> float_scorer(const Components& components,
                                              const Col<double>& weights) const override;
  double least_plausible(const Components& components, const Col<double>& weights) const override;
  std::optional<Split> split(const Components& components, Index j, const Chunk& chunk,
                             const std::vector<Index>& members, Random& random) const override;

 protected:
  Regularisation regularisation_;
};

/// One covariance for all components, which is their `tied` part.
class Tied : public Correlated {
 public:
  using Correlated::Correlated;

  Index check(const Components& components) const override;
  Index n_parameters(Index n_components, Index n_features) const override;
  Maximised maximise(const Components& components, const Statistics& statistics) const override;
  void merge(Components& components, Index i, Index j, double fraction) const override;
  double merge_loss(const Components& components, Index i, Index j, double fraction) const override;
  void retie(const Components& before, const Col<double>& weights_before, Components& after,
             const Col<double>& weights_after) const override;
  Widened widen_collapsed(const Components& components, const Col<double>& weights,
                          const Mask& has_few_rows) const override;
};

/// A covariance for each component, which is its row of the dispersions.
class Full : public Correlated {
 public:
  using Correlated::Correlated;

  Index check(const Components& components) const override;
  Index n_parameters(Index n_components, Index n_features) const override;
  Index least_rows(Index n_features) const override { return n_features + 2; }
  Maximised maximise(const Components& components, const Statistics& statistics) const override;
  void merge(Components& components, Index i, Index j, double fraction) const override;
  double merge_loss(const Components& components, Index i, Index j, double fraction) const override;
  Widened widen_collapsed(const Components& components, const Col<double>& weights,
                          const Mask& has_few_rows) const override;
};

}  // namespace jennrich
