// Sums of powers are taken about a pivot: the heaviest row seen, to within a factor of two. A row cannot lie
// far from the mean without making the central moments large too, so little cancels, whatever the offset.
#pragma once

#include <utility>

#include "jennrich/moments.hpp"
#include "moments/batch.hpp"

namespace jennrich {

/// All that `Moments` and `CrossMoments` do alike. A call that throws changes nothing.
///
/// `Cube` is `PackedCube` or `CrossCube`: it says which products of (1, y) are summed, for the projected
/// y = x - pivot. Its first entry is the total weight.
template <class Cube>
class PivotedSums {
 public:
  PivotedSums(const Projection& projection, typename Cube::Shape shape)
      : projection_(projection),
        shape_(fitting_in_memory(shape, projection)),
        pivot_(n_features()),
        sums_(shape),
        waiting_(projection, 2 * kFewRows),
        next_pivot_(n_features()),
        offset_(width()),
        incoming_(shape),
        own_(make_workspace()) {}

  const Projection& projection() const { return projection_; }
  Index n_features() const { return projection_.n_features(); }
  std::int64_t n_samples() const { return n_samples_; }
  double total_weight() const { return sums_.entries()[0] + waiting_.total(-1); }

  double inverse_weight() const {
    require(total_weight() > 0, "there are no moments yet: update with rows of positive weight first");
    return 1 / total_weight();
  }

  void update(const Rows& rows, VectorView<double> weights, const Execution& execution) {
    const Index heaviest = check_rows(rows, n_features(), weights), n_rows = row_count(rows);
    if (n_rows == 0) return;
    const double weight = weights.data ? weights(heaviest) : 1;
    const bool new_pivot = weight > kHeavier * pivot_weight_ || pivot_weight_ == 0;

    if (!new_pivot && n_rows <= kFewRows) {
      if (!waiting_.append(rows, weights, 0, n_rows, pivot_.data(), projection_)) refuse_values(rows);
      if (waiting_.count() >= kFewRows) {
        const Uninterrupted whole;
        waiting_.drain_into(sums_);
      }
    } else {
      for (Index f = 0; f < n_features(); ++f) {
        next_pivot_[f] = new_pivot ? entry(rows, heaviest, f) : pivot_[f];
      }
      accumulate(rows, weights, execution);
      if (new_pivot) adopt_pivot(weight);
      incoming_.entries().drain_into(sums_.entries().data());
      scratch_is_clean_ = true;
    }
    n_samples_ += n_rows;
  }

  void merge(const PivotedSums& other) {
    require(other.n_features() == n_features(), "cannot merge moments of ", other.n_features(),
            " features into moments of ", n_features());
    require(other.projection_ == projection_,
            "cannot merge moments that were taken with different projections");
    if (other.pivot_weight_ > 0) {
      Cube added = other.settled();
      if (other.pivot_weight_ > kHeavier * pivot_weight_) {
        std::copy_n(other.pivot_.data(), n_features(), next_pivot_.data());
        adopt_pivot(other.pivot_weight_);
      } else {
        move_pivot(added, other.pivot_.data(), pivot_.data(), offset_.data());
      }
      added.entries().drain_into(sums_.entries().data());
    }
    n_samples_ += other.n_samples_;
  }

  Moments::State state() const {
    Cube cube = settled();
    return {n_samples_, pivot_, pivot_weight_, std::move(cube.entries())};
  }

  /// For an object that has seen nothing.
  void restore(const Moments::State& state) {
    const auto is_finite = [](const Vector<double>& values) {
      return std::all_of(values.data(), values.data() + values.size(),
                         [](double value) { return std::isfinite(value); });
    };
    require(state.sums.size() == sums_.entries().size() && state.pivot.size() == n_features() &&
                is_finite(state.sums) && is_finite(state.pivot) && state.n_samples >= 0 &&
                state.pivot_weight >= 0 && (state.pivot_weight > 0) == (state.sums(0) > 0),
            "the saved moments are not consistent with one another");
    std::copy_n(state.sums.data(), state.sums.size(), sums_.entries().data());
    std::copy_n(state.pivot.data(), state.pivot.size(), pivot_.data());
    n_samples_ = state.n_samples;
    pivot_weight_ = state.pivot_weight;
  }

  Vector<double> mean() const {
    Vector<double> mean = mean_from_pivot(), pivot({width()});
    projection_.difference(pivot_.data(), nullptr, pivot.data());
    for (Index f = 0; f < width(); ++f) mean(f) += pivot(f);
    return mean;
  }

  Cube about_mean() const {
    Vector<double> shift = mean_from_pivot();
    for (Index f = 0; f < width(); ++f) shift(f) = -shift(f);
    Cube cube = settled();
    cube.shift(shift.data());
    return cube;
  }

  Cube about_origin() const {
    Cube cube = settled();
    move_pivot(cube, pivot_.data(), nullptr, Vector<double>({width()}).data());
    return cube;
  }

 private:
  // Updates of up to this many rows wait until there are as many, since a full panel costs far less a row.
  static constexpr Index kFewRows = 32;
  // A row becomes the pivot only if it is this much heavier, since each move shifts the whole cube.
  static constexpr double kHeavier = 2;

  struct Workspace {
    Batch batch;
    Cube sums;
  };

  static typename Cube::Shape fitting_in_memory(typename Cube::Shape shape, const Projection& projection) {
    // The sums, the incoming sums and a workspace are cubes, and a few short panels hold the rows.
    constexpr double kPanelBytesPerFeature = 2048;
    const Index features = std::max(projection.n_features(), projection.width());
    require_memory(3 * sizeof(double) * Cube::entry_count(shape) + kPanelBytesPerFeature * features,
                   "third moments of this width (a projection makes them narrower)");
    return shape;
  }

  Index width() const { return projection_.width(); }

  Index capacity() const {
    const Index unprojected = projection_.is_identity() ? 0 : n_features();
    return Panel<double>::capacity_for(std::max(unprojected, sums_.reread_features()));
  }

  Workspace make_workspace() const { return {Batch(projection_, capacity()), Cube(shape_)}; }

  void move_pivot(Cube& cube, const double* from, const double* to, double* scratch) const {
    projection_.difference(from, to, scratch);
    require(kernels<double>().sum_of_squares(scratch, width()) <= kLargestValue * kLargestValue,
            "the data's values are too large for their cubes to fit in a float64; rescale it");
    cube.shift(scratch);
  }

  void claim_scratch() {
    if (std::exchange(scratch_is_clean_, false)) return;
    incoming_.entries().clear();
    own_.sums.entries().clear();
    own_.batch.clear();
  }

  void accumulate(const Rows& rows, VectorView<double> weights, const Execution& execution) {
    claim_scratch();
    const Index n_sums = sums_.entries().size(), step = capacity();
    const double cost = n_sums + 8.0 * n_features() + projection_.cost();
    const Blocks segments = segments_of(row_count(rows), step, cost, n_sums);
    Team team(execution, 8.0 * n_sums);
    // The first worker borrows the accumulator's workspace, so that one thread allocates nothing.
    std::atomic<bool> own_is_free{true};
    std::atomic<bool> clean{true};
    reduce(
        team, segments, step,
        [&] { return own_is_free.exchange(false) ? std::nullopt : std::optional(make_workspace()); },
        [&](std::optional<Workspace>& made, Index first, Index count) {
          Workspace& work = made ? *made : own_;
          if (!clean) return;
          if (!work.batch.append(rows, weights, first, count, next_pivot_.data(), projection_)) clean = false;
          work.batch.drain_into(work.sums);
        },
        [&](std::optional<Workspace>& made) {
          (made ? *made : own_).sums.entries().drain_into(incoming_.entries().data());
        });
    if (!clean) refuse_values(rows);
  }

  // Takes `next_pivot_`, which belongs to a row of `weight`, as the pivot.
  void adopt_pivot(double weight) {
    const Uninterrupted whole;
    waiting_.drain_into(sums_);
    if (pivot_weight_ > 0) move_pivot(sums_, pivot_.data(), next_pivot_.data(), offset_.data());
    std::copy_n(next_pivot_.data(), n_features(), pivot_.data());
    pivot_weight_ = weight;
  }

  Cube settled() const {
    Cube cube = sums_;
    if (waiting_.count() > 0) Batch(waiting_).drain_into(cube);
    return cube;
  }

  Vector<double> mean_from_pivot() const {
    Vector<double> mean({width()});
    const double scale = inverse_weight();
    for (Index f = 0; f < width(); ++f) mean(f) = (sums_.first_sum(f) + waiting_.total(f)) * scale;
    return mean;
  }

  Projection projection_;
  typename Cube::Shape shape_;
  std::int64_t n_samples_ = 0;
  Buffer<double> pivot_;
  double pivot_weight_ = 0;
  Cube sums_;
  Batch waiting_;

  // A large update builds up here, and joins `sums_` only once nothing can fail.
  Buffer<double> next_pivot_, offset_;
  Cube incoming_;
  Workspace own_;
  // An update may stop at any checkpoint: by an exception, or in a forked child by losing its thread.
  bool scratch_is_clean_ = true;
};

}  // namespace jennrich
