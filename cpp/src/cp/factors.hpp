// The CP model.
#pragma once

#include "cp/shape.hpp"
#include "linalg/multiply.hpp"

namespace jennrich::cp {

/// A factor for each mode, weights absorbed. They are stacked in one matrix, so that a refiner can treat
/// them as a single vector. Each column is a rank-one term.
template <class T>
struct Factors {
  Shape shape;
  Mat<T> stacked;

  Factors() = default;
  Factors(const Shape& lengths, Index rank)
      : shape(lengths), stacked(Mat<T>::Zero(total_length(lengths), rank)) {}

  static Factors random(const Shape& lengths, Index rank, Random& random) {
    Factors result(lengths, 0);
    result.stacked = random_matrix<T>(result.stacked.rows(), rank, random);
    return result;
  }

  int order() const { return static_cast<int>(shape.size()); }
  Index rank() const { return stacked.cols(); }

  /// The first row of a mode's factor.
  Index offset(int mode) const { return std::accumulate(shape.begin(), shape.begin() + mode, Index{0}); }
  /// A mode's rows of any matrix that is stacked as these factors are.
  template <class Stacked>
  auto part(Stacked& matrix, int mode) const {
    return matrix.middleRows(offset(mode), shape[mode]);
  }
  auto operator[](int mode) { return part(stacked, mode); }
  auto operator[](int mode) const { return part(stacked, mode); }

  /// Entry (r, s) is the sum of column r times the conjugate of column s.
  Mat<T> gram(int mode) const {
    return product(nullptr, (*this)[mode].transpose(), conjugate((*this)[mode]));
  }

  std::vector<Mat<T>> grams() const {
    std::vector<Mat<T>> result(order());
    for (int mode = 0; mode < order(); ++mode) result[mode] = gram(mode);
    return result;
  }

  /// The inner products of the terms.
  Mat<T> term_gram() const {
    Mat<T> result = gram(0);
    for (int mode = 1; mode < order(); ++mode) result.array() *= gram(mode).array();
    return result;
  }

  /// The norm of each term.
  Col<double> weights() const {
    Col<double> result = Col<double>::Ones(rank());
    for (int mode = 0; mode < order(); ++mode) {
      const auto factor = (*this)[mode];
      for (Index r = 0; r < rank(); ++r) result[r] *= factor.col(r).norm();
    }
    return result;
  }

  /// Multiplies the tensor that the model stands for.
  void scale_by(double factor) { stacked *= root(factor, order()); }

  /// Scales the model down, if its squared norm is above this.
  void shrink_to(double squared_norm) {
    const double own = std::real(term_gram().sum());
    if (own > squared_norm) stacked *= std::pow(squared_norm / own, 0.5 / order());
  }

  /// Gives each term's columns the same length, without changing the term.
  void balance() {
    Col<double> lengths = weights();
    for (double& length : lengths) length = root(length, order());
    for (int mode = 0; mode < order(); ++mode) {
      auto factor = (*this)[mode];
      for (Index r = 0; r < rank(); ++r)
        factor.col(r) *= lengths[r] > 0 ? lengths[r] / factor.col(r).norm() : 0;
    }
  }

  void append(const Factors& more) {
    stacked.conservativeResize(Eigen::NoChange, rank() + more.rank());
    stacked.rightCols(more.rank()) = more.stacked;
  }

  /// Appends terms of zero.
  void pad_to(Index new_rank) { append(Factors(shape, new_rank - rank())); }

  /// The last term takes its place.
  void remove(Index term) {
    stacked.col(term) = stacked.rightCols(1);
    stacked.conservativeResize(Eigen::NoChange, rank() - 1);
  }
};

/// The Gram matrix of the Khatri-Rao product of every factor but one: the entrywise product of theirs.
template <class T>
Mat<T> gram_of_others(const std::vector<Mat<T>>& grams, int mode) {
  const int order = static_cast<int>(grams.size());
  Mat<T> result = grams[mode_after(mode, 1, order)].cwiseProduct(grams[mode_after(mode, 2, order)]);
  for (int step = 3; step < order; ++step) result.array() *= grams[mode_after(mode, step, order)].array();
  return result;
}

/// The inner products of a Gram matrix's columns, as if each had length 1.
template <class T>
Mat<T> cosines(const Mat<T>& gram) {
  const auto inverse_root = [](double square) { return square > 0 ? 1 / std::sqrt(square) : 0; };
  const Col<double> scale = gram.diagonal().real().unaryExpr(inverse_root);
  return scale.asDiagonal() * gram * scale.asDiagonal();
}

}  // namespace jennrich::cp
