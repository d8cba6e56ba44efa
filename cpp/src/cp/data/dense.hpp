#pragma once

#include "cp/data/data.hpp"
#include "cp/data/fibres.hpp"

namespace jennrich::cp {

/// A dense three-way tensor: the fast path. Each pass is a few matrix products on one block of fibres after
/// another.
template <class T>
class Dense : public Data<T> {
 public:
  Dense(const Fibres<T>& fibres, double squared_norm)
      : Data<T>(to_shape(fibres.shape()), squared_norm), fibres_(fibres) {}
  /// A tensor of the library's own, taken as it is. It must outlive this.
  explicit Dense(const Tensor<T>& own)
      : Dense(Fibres<T>(own.view()), sum_of_squares(own.data(), own.size())) {}

  Residual<T> residual(Team& team, const Factors<T>& model, const Factors<T>& probe) const override;
  Factors<T> highest_residual(const Factors<T>& model) const override;
  Eigensystem<double, T> leading_subspace(Team& team, int mode, Index width, Random& random) const override;
  Tensor<T> multilinear_product(Team& team, const std::vector<Mat<T>>& maps,
                                const Factors<T>& fill) const override;
  Tucker<T> compress(Team& team, Index width, const Factors<T>& fill, Random& random) const override;

 protected:
  const Fibres<T>& fibres() const { return fibres_; }

  /// `leading_subspace` of the last mode.
  Eigensystem<double, T> leading_fibres(Team& team, Index width, const Factors<T>& fill,
                                        Random& random) const;
  /// The tensor with the adjoint of `map` applied along its last mode.
  Tensor<T> project_fibres(Team& team, const Mat<T>& map, const Factors<T>& fill) const;

 private:
  /// Overwrites the missing entries in the rows of fibres [first, first + n).
  virtual void fill_gaps(Index /*first*/, Index /*n*/, T* /*rows*/, const Factors<T>& /*fill*/) const {}

  void load(Index first, Index n, RowMat<T>& rows, const Factors<T>& fill) const;
  /// Leaves the model's Khatri-Rao rows in `coefficients`.
  void load_residual(Index first, Index n, RowMat<T>& rows, const Factors<T>& model,
                     Mat<T>& coefficients) const;
  /// Sums a matrix with a row for each entry of a fibre, by add(a block's rows, sum).
  template <class Add>
  Mat<T> sum_over_blocks(Team& team, Index cols, double cost, const Factors<T>& fill, Add add) const;
  Mat<T> fibre_gram(Team& team, const Factors<T>& fill) const;

  Fibres<T> fibres_;
};

extern template class Dense<double>;
extern template class Dense<Complex>;

}  // namespace jennrich::cp
