// Eigen's dense solvers. They are slow to compile, so each is instantiated once, in a file of its own.
#pragma once

#include "linalg/matrix.hpp"

namespace jennrich {

template <class Value, class T>
struct Eigensystem {
  Col<Value> values;
  Mat<T> vectors;
};

/// The real operations in rows x columns x columns operations on the entries: the unit of a solver's cost.
template <class T>
double cubic_cost(const Mat<T>& matrix) {
  return (kIsComplex<T> ? 4.0 : 1.0) * matrix.size() * matrix.cols();
}

/// Of a Hermitian matrix, from its lower triangle, in descending order. If the iteration fails, a matrix that
/// is not finite gives NaN, and any other throws.
template <class T>
Eigensystem<double, T> hermitian_eigen(const Mat<T>& matrix);

/// Of any square matrix. For a real one, the two vectors of a conjugate pair are the real and imaginary parts
/// of one complex vector, which span the same plane. Empty if the iteration fails.
Eigensystem<Complex, double> general_eigen(const Mat<double>& matrix);
Eigensystem<Complex, Complex> general_eigen(const Mat<Complex>& matrix);

/// Not finite if the matrix is singular.
template <class T>
Mat<T> inverse(const Mat<T>& matrix);

/// The inverse of a positive semi-definite matrix, with the least ridge that makes it exist.
template <class T>
Mat<T> inverse_of_gram(Mat<T> gram);

/// As many orthonormal columns as the matrix has, spanning its range.
template <class T>
Mat<T> orthonormal_basis(const Mat<T>& matrix);

}  // namespace jennrich
