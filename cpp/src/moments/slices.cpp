#include "moments/slices.hpp"

#include "linalg/matrix.hpp"
#include "moments/panel.hpp"

namespace jennrich {
namespace {

// One worker's sums: a square for each slice, of which the upper triangle counts, and then `with_outside`.
class SliceSums {
 public:
  SliceSums(MatrixView<double> basis, MatrixView<double> mixes, Index capacity, Index n_sums)
      : sums(n_sums),
        basis_(basis),
        mixes_(mixes),
        rows_(basis.shape[0], capacity),
        projected_(basis.shape[1], capacity),
        weighted_(basis.shape[1], capacity),
        factors_(mixes.shape[1] + 1, capacity),
        weights_(1, capacity),
        inside_(capacity) {}

  void add(const Chunk& chunk, Index first, Index count, const double* origin, double scale) {
    const Kernels<double>& run = kernels<double>();
    const Index n_slices = mixes_.shape[1];
    const Index size = basis_.shape[1] + 1;
    rows_.load(chunk.rows, first, count, origin, scale);
    projected_.project(rows_, basis_);

    // Each row's factor in each slice, and last its squared norm outside the basis.
    factors_.project(projected_, mixes_);
    double* outside = factors_.feature(n_slices);
    run.squared_norms(rows_.view(), outside);
    run.squared_norms(projected_.view(), inside_.data());
    for (Index n = 0; n < count; ++n) outside[n] -= inside_[n];
    weights_.load_weights(chunk.weights, first, count);
    run.weigh(factors_.view(), weights_.feature(0), factors_.feature(0));

    weighted_.resize(count);
    for (Index slice = 0; slice < n_slices; ++slice) {
      run.weigh(projected_.with_ones(), factors_.feature(slice), weighted_.feature(-1));
      run.add_pairs(projected_.with_ones(), weighted_.with_ones(), /*upper=*/true,
                    &sums[slice * size * size]);
    }
    run.add_pairs({outside, 1, factors_.length(), factors_.stride()}, projected_.view(), /*upper=*/false,
                  &sums[n_slices * size * size]);
  }

  Buffer<double> sums;

 private:
  MatrixView<double> basis_;
  MatrixView<double> mixes_;
  Panel<double> rows_;
  Panel<double> projected_;
  Panel<double> weighted_;
  Panel<double> factors_;
  Panel<double> weights_;
  Buffer<double> inside_;
};

}  // namespace

Slices projected_slices(const Chunk& chunk, VectorView<double> origin, double scale, MatrixView<double> basis,
                        MatrixView<double> mixes, const Execution& execution) {
  const auto [d, width] = basis.shape;
  check_rows(chunk.rows, d, chunk.weights);
  require(origin.shape[0] == d && (d < 2 || origin.strides[0] == 1), "the origin must be one contiguous row");
  require(width > 0 && mixes.shape[0] == width, "the mixes need a row for each column of the basis");
  const Index n_slices = mixes.shape[1];
  const Index size = width + 1;
  const Index n_sums = n_slices * size * size + width;
  // The sums, a worker's part of them, the result, and one copy in the caller's hands.
  constexpr double kCopies = 4;
  require_memory(kCopies * sizeof(double) * n_sums, "the third moment of this many components");

  const Index capacity = Panel<double>::capacity_for(size);
  Col<double> total = Col<double>::Zero(n_sums);
  Team team(execution, sizeof(double) * n_sums);
  for_each_panel(
      team, row_count(chunk.rows), capacity, d * size + n_sums / 2.0, n_sums,
      [&] { return SliceSums(basis, mixes, capacity, n_sums); },
      [&](SliceSums& worker, Index first, Index count) {
        worker.add(chunk, first, count, origin.data, scale);
      },
      [&](SliceSums& worker) { worker.sums.drain_into(total.data()); });
  if (!total.allFinite()) refuse_values(chunk.rows, chunk.first_row);

  Slices result{Tensor<double>({n_slices, size, size}), to_vector(total.tail(width))};
  for (Index at = 0; at < result.slices.size(); at += size * size) {
    using Square = Eigen::Map<RowMat<double>>;
    Square(result.slices.data() + at, size, size) =
        Square(&total[at], size, size).selfadjointView<Eigen::Upper>();
  }
  return result;
}

}  // namespace jennrich
