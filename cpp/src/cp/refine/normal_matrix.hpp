#pragma once

#include "cp/data/data.hpp"

namespace jennrich::cp {

/// J'J + damping * D for the Jacobian J of a CP model's observed entries, with D near J'J's diagonal. It is
/// never formed: a product costs a few r x r matrix products, and what the data asks for its gaps.
template <class T>
class NormalMatrix {
 public:
  NormalMatrix(Team& team, const Data<T>& data, const Factors<T>& model, double damping);

  void apply(const Mat<T>& direction, Mat<T>& image);
  /// As if every entry were observed.
  void apply_without_gaps(const Mat<T>& direction, Mat<T>& image);
  /// Applies the inverse of the diagonal blocks, which is what a sweep of alternating least squares does.
  void precondition(const Mat<T>& direction, Mat<T>& image) const;
  /// The damping's part of direction' * this * direction.
  double damping_energy(const Mat<T>& direction) const;

 private:
  struct Mode {
    Index offset;
    Index length;
    Col<double> ridge;  ///< The diagonal of damping * D.
    Mat<T> block;       ///< The diagonal block acts on each of the mode's rows by this.
    Mat<T> inverse;
    Mat<T> overlap;  ///< Of the latest direction with the factor.

    /// As Factors::part, without adding up the offset in every product.
    template <class Stacked>
    auto part(Stacked& matrix) const {
      return matrix.middleRows(offset, length);
    }
  };

  void couple(int mode);

  Team& team_;
  const Gaps<T>* gaps_;
  const Factors<T>& model_;
  std::vector<Mat<T>> grams_;
  std::vector<Mode> modes_;
  Mat<T> coupling_;
};

extern template class NormalMatrix<double>;
extern template class NormalMatrix<Complex>;

}  // namespace jennrich::cp
