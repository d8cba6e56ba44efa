#pragma once

#include <cstdint>

#include "linalg/matrix.hpp"
#include "runtime/buffer.hpp"

namespace jennrich {

/// The rows of a panel for which one component has any responsibility. Most rows belong to one or two
/// components, so sums over members cost far less than sums over all.
class Members {
 public:
  explicit Members(Index capacity) : rows_(capacity + 1), weights_(capacity + 1) {}

  template <class T>
  void select(const T* responsibilities, const T* row_weights, Index n_rows) {
    // A smaller part of a row would be lost in the rounding of a float sum.
    constexpr T kNegligible = std::numeric_limits<float>::epsilon();
    std::int32_t* rows = rows_.data();
    Index count = 0;
    for (Index n = 0; n < n_rows; ++n) {
      rows[count] = static_cast<std::int32_t>(n);
      count += responsibilities[n] > kNegligible * row_weights[n];  // no branch, as it could not be predicted
    }
    for (Index i = 0; i < count; ++i) weights_[i] = responsibilities[rows[i]];
    count_ = count;
  }

  Index count() const { return count_; }
  const std::int32_t* rows() const { return rows_.data(); }
  VectorView<double> weights() const { return {weights_.data(), {count_}, {1}}; }
  double total() const { return Eigen::Map<const Col<double>>(weights_.data(), count_).sum(); }

 private:
  Buffer<std::int32_t> rows_;
  Buffer<double> weights_;
  Index count_ = 0;
};

}  // namespace jennrich
