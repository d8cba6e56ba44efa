#pragma once

#include <cstdint>
#include <memory>

#include "jennrich/array.hpp"
#include "jennrich/execution.hpp"

namespace jennrich {

/// Streaming weighted moments up to order three. All are divided by the total weight.
///
/// A call that throws leaves the object as it was. Const calls may run concurrently; others need the object
/// to themselves.
class Moments {
 public:
  /// Everything that an accumulator knows, for storing or sending it.
  struct State {
    std::int64_t n_samples = 0;
    Vector<double> pivot;     ///< The row that `sums` is taken about.
    double pivot_weight = 0;  ///< That row's weight.
    Vector<double> sums;      ///< The distinct entries of the sum of w (1, y)^3, with y = x - pivot.
  };

  /// With an `n_features` x k `projection` W, the moments are those of the rows of X W.
  explicit Moments(Index n_features, MatrixView<double> projection = {});
  Moments(const State& state, MatrixView<double> projection);
  Moments(const Moments& other);
  Moments(Moments&& other) noexcept;
  Moments& operator=(Moments other) noexcept;
  ~Moments();

  /// Adds rows, each with weight 1 unless `weights` is given. On one thread it allocates nothing.
  Moments& update(const Rows& rows, VectorView<double> weights = {}, const Execution& execution = {});
  /// Adds what `other` has seen. Both must have the same features and projection.
  Moments& merge(const Moments& other);

  Index n_features() const;
  std::int64_t n_samples() const;
  double total_weight() const;
  State state() const;

  Vector<double> mean() const;
  Matrix<double> raw2() const;
  Tensor<double> raw3() const;
  Matrix<double> central2() const;
  Tensor<double> central3() const;

 private:
  struct Accumulator;
  std::unique_ptr<Accumulator> self_;
};

}  // namespace jennrich
