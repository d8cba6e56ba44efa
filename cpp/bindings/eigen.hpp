// Copies of small arrays, for the models' parameters.
#pragma once

#include "border.hpp"
#include "models/mixture/mixture.hpp"

namespace jennrich::bindings {

inline Col<double> column_from(py::handle array) {
  Lender lender;
  const VectorView<double> values = lender.view<double, 1>(array);
  return Col<double>::NullaryExpr(values.shape[0], [&](Index i) { return values(i); });
}

inline RowMat<double> matrix_from(py::handle array) {
  Lender lender;
  const MatrixView<double> values = lender.view<double, 2>(array);
  return RowMat<double>::NullaryExpr(values.shape[0], values.shape[1],
                                     [&](Index i, Index j) { return values(i, j); });
}

inline Mixture mixture_from(py::handle object) {
  return {column_from(object.attr("weights")),
          {matrix_from(object.attr("means")), matrix_from(object.attr("dispersions")),
           column_from(object.attr("tied"))}};
}

inline py::array copy_to_numpy(const Col<double>& values) {
  return py::array_t<double>(values.size(), values.data());
}

inline py::array copy_to_numpy(const RowMat<double>& values) {
  return py::array_t<double>({values.rows(), values.cols()}, values.data());
}

}  // namespace jennrich::bindings
