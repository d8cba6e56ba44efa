// Sums of powers are taken about a pivot: the heaviest row seen, to within a factor of two. A row cannot lie
// far from the mean without making the central moments large too, so little cancels, whatever the offset.
#include "jennrich/moments.hpp"

#include <utility>

#include "linalg/matrix.hpp"
#include "moments/batch.hpp"

namespace jennrich {
namespace {

// Updates of up to this many rows wait until there are as many, since a full panel costs far less a row.
constexpr Index kFewRows = 32;
// A row becomes the pivot only if it is this much heavier, since each move shifts the whole cube.
constexpr double kHeavier = 2;

struct Workspace {
  Batch batch;
  PackedCube sums;
};

Index checked_width(Index n_features, MatrixView<double> projection) {
  require(n_features >= 1, "n_features must be at least 1, but is ", n_features);
  const bool projected = projection.data != nullptr;
  require(!projected || (projection.shape[0] == n_features && projection.shape[1] >= 1),
          "projection must have ", n_features, " rows and at least one column, but is ", projection.shape[0],
          " x ", projection.shape[1]);
  const Index width = projected ? projection.shape[1] : n_features;
  // The sums, the incoming sums and a workspace are cubes, and a few short panels hold the rows.
  constexpr double kPanelBytesPerFeature = 2048;
  require_memory(
      3 * sizeof(double) * PackedCube::entry_count(width + 1.0) + kPanelBytesPerFeature * n_features,
      "third moments of this width (a projection makes them narrower)");
  return width;
}

}  // namespace

struct Moments::Accumulator {
  Index n_features, width;
  Matrix<double> projection;
  std::int64_t n_samples = 0;
  Buffer<double> pivot;
  double pivot_weight = 0;
  PackedCube sums;
  Batch waiting;

  // A large update builds up here, and joins `sums` only once nothing can fail.
  Buffer<double> next_pivot, offset;
  PackedCube incoming;
  Workspace own;
  // An update may stop at any checkpoint: by an exception, or in a forked child by losing its thread.
  bool scratch_is_clean = true;

  Accumulator(Index features, MatrixView<double> map)
      : n_features(features),
        width(checked_width(features, map)),
        projection(to_matrix(to_eigen(map))),
        pivot(features),
        sums(width + 1),
        waiting(features, projection, 2 * kFewRows),
        next_pivot(features),
        offset(width),
        incoming(width + 1),
        own(make_workspace()) {
    require(as_eigen(projection).allFinite(), "projection must be finite, but holds NaN or infinity");
  }

  Index capacity() const { return Panel<double>::capacity_for(std::max(n_features, width)); }
  Workspace make_workspace() const {
    return {Batch(n_features, projection, capacity()), PackedCube(width + 1)};
  }

  // Writes (from - to), projected. A null `to` is the origin.
  void difference(const double* from, const double* to, double* result) const {
    std::fill_n(result, width, 0.0);
    for (Index f = 0; f < n_features; ++f) {
      const double step = from[f] - (to ? to[f] : 0);
      if (projection.size() == 0) result[f] = step;
      for (Index j = 0; j < projection.shape()[1]; ++j) result[j] += step * projection(f, j);
    }
  }

  void move_pivot(PackedCube& cube, const double* from, const double* to, double* scratch) const {
    difference(from, to, scratch);
    require(kernels<double>().sum_of_squares(scratch, width) <= kLargestValue * kLargestValue,
            "the data's values are too large for their cubes to fit in a float64; rescale it");
    cube.shift(scratch);
  }

  void claim_scratch() {
    if (std::exchange(scratch_is_clean, false)) return;
    incoming.entries().clear();
    own.sums.entries().clear();
    own.batch.clear();
  }

  void accumulate(const Rows& rows, VectorView<double> weights, const Execution& execution) {
    claim_scratch();
    const Index n_rows = row_count(rows), step = capacity();
    const double cost = PackedCube::entry_count(width + 1.0) + 8.0 * n_features + 1.0 * projection.size();
    const Blocks segments = segments_of(n_rows, step, cost, sums.entries().size());
    Team team(execution, 8.0 * sums.entries().size());
    // The first worker borrows the accumulator's workspace, so that one thread allocates nothing.
    std::atomic<bool> own_is_free{true};
    std::atomic<bool> clean{true};
    reduce(
        team, segments, step,
        [&] { return own_is_free.exchange(false) ? std::nullopt : std::optional(make_workspace()); },
        [&](std::optional<Workspace>& made, Index first, Index count) {
          Workspace& work = made ? *made : own;
          if (!clean) return;
          if (!work.batch.append(rows, weights, first, count, next_pivot.data(), projection)) clean = false;
          work.batch.drain_into(work.sums);
        },
        [&](std::optional<Workspace>& made) {
          (made ? *made : own).sums.entries().drain_into(incoming.entries().data());
        });
    if (!clean) refuse_values(rows);
  }

  // Takes `next_pivot`, which belongs to a row of `weight`, as the pivot.
  void adopt_pivot(double weight) {
    const Uninterrupted whole;
    waiting.drain_into(sums);
    if (pivot_weight > 0) move_pivot(sums, pivot.data(), next_pivot.data(), offset.data());
    std::copy_n(next_pivot.data(), n_features, pivot.data());
    pivot_weight = weight;
  }

  PackedCube settled() const {
    PackedCube cube = sums;
    if (waiting.count() > 0) Batch(waiting).drain_into(cube);
    return cube;
  }

  double total_weight() const { return sums.entries()[0] + waiting.total(-1); }

  double inverse_weight() const {
    require(total_weight() > 0, "there are no moments yet: update with rows of positive weight first");
    return 1 / total_weight();
  }

  Vector<double> mean_from_pivot() const {
    Vector<double> mean({width});
    const double scale = inverse_weight();
    for (Index f = 0; f < width; ++f) mean(f) = (sums.entries()[f + 1] + waiting.total(f)) * scale;
    return mean;
  }

  PackedCube about_mean() const {
    Vector<double> shift = mean_from_pivot();
    for (Index f = 0; f < width; ++f) shift(f) = -shift(f);
    PackedCube cube = settled();
    cube.shift(shift.data());
    return cube;
  }

  PackedCube about_origin() const {
    PackedCube cube = settled();
    move_pivot(cube, pivot.data(), nullptr, Vector<double>({width}).data());
    return cube;
  }
};

Moments::Moments(Index n_features, MatrixView<double> projection)
    : self_(std::make_unique<Accumulator>(n_features, projection)) {}

Moments::Moments(const State& state, MatrixView<double> projection)
    : Moments(state.pivot.size(), projection) {
  Buffer<double>& sums = self_->sums.entries();
  const auto finite = [](const Vector<double>& values) {
    return Eigen::Map<const Col<double>>(values.data(), values.size()).allFinite();
  };
  require(state.sums.size() == sums.size() && finite(state.sums) && finite(state.pivot) &&
              state.n_samples >= 0 && state.pivot_weight >= 0 &&
              (state.pivot_weight > 0) == (state.sums(0) > 0),
          "the saved moments are not consistent with one another");
  std::copy_n(state.sums.data(), sums.size(), sums.data());
  std::copy_n(state.pivot.data(), state.pivot.size(), self_->pivot.data());
  self_->n_samples = state.n_samples;
  self_->pivot_weight = state.pivot_weight;
}

Moments::Moments(const Moments& other) : self_(std::make_unique<Accumulator>(*other.self_)) {}
Moments::Moments(Moments&& other) noexcept = default;
Moments::~Moments() = default;

Moments& Moments::operator=(Moments other) noexcept {
  self_.swap(other.self_);
  return *this;
}

Moments& Moments::update(const Rows& rows, VectorView<double> weights, const Execution& execution) {
  Accumulator& self = *self_;
  const Index heaviest = check_rows(rows, self.n_features, weights), n_rows = row_count(rows);
  if (n_rows == 0) return *this;
  const double weight = weights.data ? weights(heaviest) : 1;
  const bool new_pivot = weight > kHeavier * self.pivot_weight || self.pivot_weight == 0;

  if (!new_pivot && n_rows <= kFewRows) {
    if (!self.waiting.append(rows, weights, 0, n_rows, self.pivot.data(), self.projection))
      refuse_values(rows);
    if (self.waiting.count() >= kFewRows) {
      const Uninterrupted whole;
      self.waiting.drain_into(self.sums);
    }
  } else {
    for (Index f = 0; f < self.n_features; ++f) {
      self.next_pivot[f] = new_pivot ? entry(rows, heaviest, f) : self.pivot[f];
    }
    self.accumulate(rows, weights, execution);
    if (new_pivot) self.adopt_pivot(weight);
    self.incoming.entries().drain_into(self.sums.entries().data());
    self.scratch_is_clean = true;
  }
  self.n_samples += n_rows;
  return *this;
}

Moments& Moments::merge(const Moments& other) {
  Accumulator& self = *self_;
  const Accumulator& from = *other.self_;
  require(from.n_features == self.n_features, "cannot merge moments of ", from.n_features,
          " features into moments of ", self.n_features);
  require(from.projection.shape() == self.projection.shape() &&
              std::equal(from.projection.data(), from.projection.data() + from.projection.size(),
                         self.projection.data()),
          "cannot merge moments that were taken with different projections");
  if (from.pivot_weight > 0) {
    PackedCube added = from.settled();
    if (from.pivot_weight > kHeavier * self.pivot_weight) {
      std::copy_n(from.pivot.data(), self.n_features, self.next_pivot.data());
      self.adopt_pivot(from.pivot_weight);
    } else {
      self.move_pivot(added, from.pivot.data(), self.pivot.data(), self.offset.data());
    }
    added.entries().drain_into(self.sums.entries().data());
  }
  self.n_samples += from.n_samples;
  return *this;
}

Index Moments::n_features() const { return self_->n_features; }
std::int64_t Moments::n_samples() const { return self_->n_samples; }
double Moments::total_weight() const { return self_->total_weight(); }

Moments::State Moments::state() const {
  const auto copy = [](const Buffer<double>& values) {
    return to_vector(Eigen::Map<const Col<double>>(values.data(), values.size()));
  };
  return {self_->n_samples, copy(self_->pivot), self_->pivot_weight, copy(self_->settled().entries())};
}

Vector<double> Moments::mean() const {
  Vector<double> mean = self_->mean_from_pivot(), pivot({self_->width});
  self_->difference(self_->pivot.data(), nullptr, pivot.data());
  for (Index f = 0; f < mean.size(); ++f) mean(f) += pivot(f);
  return mean;
}

Matrix<double> Moments::raw2() const { return self_->about_origin().second_sums(self_->inverse_weight()); }
Tensor<double> Moments::raw3() const { return self_->about_origin().dense(1, self_->inverse_weight()); }
Matrix<double> Moments::central2() const { return self_->about_mean().second_sums(self_->inverse_weight()); }
Tensor<double> Moments::central3() const { return self_->about_mean().dense(1, self_->inverse_weight()); }

}  // namespace jennrich
