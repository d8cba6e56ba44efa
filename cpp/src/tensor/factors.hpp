#pragma once

#include "linalg/multiply.hpp"
#include "tensor/mode_product.hpp"

namespace jennrich {

/// The three factors of a CP model, weights absorbed, stacked in one matrix so that the optimiser can treat
/// them as a single vector.
template <class T>
struct Factors {
  Shape shape{};
  Mat<T> stacked;

  Factors() = default;
  Factors(const Shape& extents, Index rank)
      : shape(extents), stacked(Mat<T>::Zero(extents[0] + extents[1] + extents[2], rank)) {}

  static Factors random(const Shape& extents, Index rank, Random& random) {
    Factors result(extents, 0);
    result.stacked = random_matrix<T>(result.stacked.rows(), rank, random);
    return result;
  }

  Index rank() const { return stacked.cols(); }
  Index offset(int mode) const { return (mode > 0 ? shape[0] : 0) + (mode > 1 ? shape[1] : 0); }
  auto operator[](int mode) { return stacked.middleRows(offset(mode), shape[mode]); }
  auto operator[](int mode) const { return stacked.middleRows(offset(mode), shape[mode]); }

  /// Entry (r, s) is the sum of column r times the conjugate of column s.
  Mat<T> gram(int mode) const {
    return product(nullptr, (*this)[mode].transpose(), conjugate((*this)[mode]));
  }

  /// The inner products of the rank-one terms.
  Mat<T> term_gram() const { return gram(0).cwiseProduct(gram(1)).cwiseProduct(gram(2)); }

  Col<double> weights() const {
    const auto norms = [&](int mode) { return (*this)[mode].colwise().norm().transpose().array().eval(); };
    return norms(0) * norms(1) * norms(2);
  }

  /// Gives each term's three columns the same length, without changing the term.
  void balance() {
    const Col<double> lengths = weights().unaryExpr([](double weight) { return std::cbrt(weight); });
    for (int mode = 0; mode < 3; ++mode) {
      for (Index r = 0; r < rank(); ++r) {
        auto column = (*this)[mode].col(r);
        column *= lengths[r] > 0 ? lengths[r] / column.norm() : 0;
      }
    }
  }

  void append(const Factors& more) {
    stacked.conservativeResize(Eigen::NoChange, rank() + more.rank());
    stacked.rightCols(more.rank()) = more.stacked;
  }

  void remove(Index term) {
    stacked.col(term) = stacked.rightCols(1);
    stacked.conservativeResize(Eigen::NoChange, rank() - 1);
  }
};

/// The free numbers of a model: two of each term's three lengths are arbitrary.
inline double n_parameters(const Shape& shape, Index rank) {
  return rank * (1.0 * shape[0] + shape[1] + shape[2] - 2);
}

/// The inner products of a Gram matrix's columns, as if each had length 1.
template <class T>
Mat<T> cosines(const Mat<T>& gram) {
  const Col<double> scale =
      gram.diagonal().real().unaryExpr([](double x) { return x > 0 ? 1 / std::sqrt(x) : 0; });
  return scale.asDiagonal() * gram * scale.asDiagonal();
}

/// Walks fibres [first, first + count), numbered i * shape[1] + j, in runs that share their i:
/// body(i, the run's first j, its offset from `first`, its length).
template <class Body>
void for_each_run(const Shape& shape, Index first, Index count, Body body) {
  for (Index done = 0; done < count;) {
    const Index i = (first + done) / shape[1], j = (first + done) % shape[1];
    const Index length = std::min(shape[1] - j, count - done);
    body(i, j, done, length);
    done += length;
  }
}

/// The Khatri-Rao product of the first two factors, at fibres [first, first + count).
template <class T>
void fibre_coefficients(const Factors<T>& factors, Index first, Index count, Mat<T>& out) {
  for_each_run(factors.shape, first, count, [&](Index i, Index j, Index at, Index length) {
    for (Index r = 0; r < factors.rank(); ++r) {
      out.col(r).segment(at, length) = factors[0](i, r) * factors[1].col(r).segment(j, length);
    }
  });
}

}  // namespace jennrich
