#pragma once

#include <numeric>

#include "moments/cross_cube.hpp"
#include "moments/packed_cube.hpp"
#include "moments/projection.hpp"

namespace jennrich {

/// Rows on their way into a cube.
class Batch {
 public:
  Batch(const Projection& projection, Index capacity)
      : width_(projection.width()),
        unprojected_(projection.is_identity() ? 0 : projection.n_features(), capacity),
        rows_(width_, capacity),
        weighted_(width_, capacity),
        weights_(1, capacity) {}

  Index count() const { return rows_.count(); }

  /// False, with nothing taken, if a value is not finite or too large.
  bool append(const Rows& rows, VectorView<double> weights, Index first, Index count, const double* pivot,
              const Projection& projection) {
    const Index kept = rows_.count();
    if (projection.is_identity()) {
      rows_.load(rows, first, count, pivot, 1, kept);
    } else {
      unprojected_.load(rows, first, count, pivot);
      projection.apply(unprojected_, rows_, kept);
    }
    if (!in_range(kept, count)) {
      rows_.resize(kept);
      return false;
    }
    weights_.load_weights(weights, first, count, 1, kept);
    has_weights_ = (has_weights_ && kept > 0) || weights.data;
    return true;
  }

  void drain_into(PackedCube& cube) {
    if (count() == 0) return;
    const auto plain = rows_.with_ones();
    cube.add_triples<double>(plain, has_weights_ ? weighted_.weigh(rows_, weights_) : plain, plain);
    clear();
  }

  void drain_into(CrossCube& cube) {
    if (count() == 0) return;
    cube.add_rows(rows_, weights_, weighted_);
    clear();
  }

  void clear() { rows_.resize(0); }

  /// The weighted sum of one feature.
  double total(Index feature) const {
    return std::inner_product(rows_.feature(feature), rows_.feature(feature) + count(), weights_.feature(0),
                              0.0);
  }

 private:
  bool in_range(Index first, Index count) const {
    double total = 0;
    for (Index f = 0; f < width_; ++f) {
      const double* values = rows_.feature(f) + first;
      total += count == 1 ? *values * *values : kernels<double>().sum_of_squares(values, count);
    }
    return total <= kLargestValue * kLargestValue;
  }

  Index width_;
  Panel<double> unprojected_, rows_, weighted_, weights_;
  bool has_weights_ = false;
};

}  // namespace jennrich
