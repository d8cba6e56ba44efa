#include "moments/projection.hpp"

#include <limits>

namespace jennrich {
namespace {

Matrix<double> checked_copy(MatrixView<double> basis, Index n_features, const char* name) {
  const auto [n_rows, n_cols] = basis.shape;
  require(n_rows == n_features && n_cols >= 1, name, " must have ", n_features,
          " rows and at least one column, but is ", n_rows, " x ", n_cols);
  require_memory(1.0 * sizeof(double) * n_rows * n_cols, name);
  Matrix<double> copy(basis.shape);
  for (Index i = 0; i < n_rows; ++i) {
    for (Index j = 0; j < n_cols; ++j) {
      require(std::isfinite(basis(i, j)), name, " must be finite, but holds NaN or infinity");
      copy(i, j) = basis(i, j);
    }
  }
  return copy;
}

}  // namespace

bool Projection::Block::operator==(const Block& other) const {
  return n_features == other.n_features && basis.shape() == other.basis.shape() &&
         std::equal(basis.data(), basis.data() + basis.size(), other.basis.data());
}

void Projection::add_block(Index n_features, MatrixView<double> basis, const char* name) {
  require(n_features < std::numeric_limits<Index>::max() - std::max(n_features_, width_),
          "there are too many features to count");
  Matrix<double> copy = basis.data ? checked_copy(basis, n_features, name) : Matrix<double>();
  const Index width = basis.data ? basis.shape[1] : n_features;
  blocks_.push_back({n_features_, n_features, width_, width, std::move(copy)});
  n_features_ += n_features;
  width_ += width;
  cost_ += blocks_.back().basis.size();
}

void Projection::apply(const Panel<double>& source, Panel<double>& target, Index kept) const {
  for (const Block& block : blocks_) {
    if (block.basis.size() > 0) {
      target.project(source, block.basis.view(), kept, block.first_feature, block.first_coordinate);
      continue;
    }
    for (Index f = 0; f < block.width; ++f) {
      std::copy_n(source.feature(block.first_feature + f), source.count(),
                  target.feature(block.first_coordinate + f) + kept);
    }
  }
  target.resize(kept + source.count());
}

void Projection::difference(const double* from, const double* to, double* result) const {
  std::fill_n(result, width_, 0.0);
  for (const Block& block : blocks_) {
    double* coordinates = result + block.first_coordinate;
    for (Index f = 0; f < block.n_features; ++f) {
      const Index feature = block.first_feature + f;
      const double step = from[feature] - (to ? to[feature] : 0);
      if (block.basis.size() == 0) coordinates[f] = step;
      for (Index j = 0; j < block.basis.shape()[1]; ++j) coordinates[j] += step * block.basis(f, j);
    }
  }
}

}  // namespace jennrich
