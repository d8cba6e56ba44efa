#pragma once

#include "jennrich/moments.hpp"

namespace jennrich {

/// Streaming weighted moments across three views: groups of adjacent columns that make up a row.
///
/// It follows `Moments` in all else, with the same guarantees.
class CrossMoments {
 public:
  using Sizes = std::array<Index, 3>;
  using Projections = std::array<MatrixView<double>, 3>;
  /// Its `sums` are those of w (1, y1) x (1, y2) x (1, y3), with the widest view's index last.
  using State = Moments::State;

  /// The second moment of each view with a later one.
  struct Pairs {
    Matrix<double> first_second, first_third, second_third;
  };

  /// View a has `view_sizes[a]` columns. If it has a projection W, its moments are those of X_a W.
  explicit CrossMoments(const Sizes& view_sizes, const Projections& projections = {});
  CrossMoments(const State& state, const Sizes& view_sizes, const Projections& projections);
  CrossMoments(const CrossMoments& other);
  CrossMoments(CrossMoments&& other) noexcept;
  CrossMoments& operator=(CrossMoments other) noexcept;
  ~CrossMoments();

  /// Adds rows, each with weight 1 unless `weights` is given. On one thread it allocates nothing.
  CrossMoments& update(const Rows& rows, VectorView<double> weights = {}, const Execution& execution = {});
  /// Adds what `other` has seen. Both must have the same views and projections.
  CrossMoments& merge(const CrossMoments& other);

  Sizes view_sizes() const;
  Index n_features() const;
  std::int64_t n_samples() const;
  double total_weight() const;
  State state() const;

  /// The three views' means, end to end.
  Vector<double> mean() const;
  Pairs raw2() const;
  Tensor<double> raw3() const;
  Pairs central2() const;
  Tensor<double> central3() const;

 private:
  struct Accumulator;
  std::unique_ptr<Accumulator> self_;
};

}  // namespace jennrich
