#include "moments/scatter.hpp"

#include "linalg/matrix.hpp"
#include "moments/packed_cube.hpp"
#include "moments/panel.hpp"

namespace jennrich {
namespace {

void check(const Chunk& chunk, VectorView<double> origin, MatrixView<double> basis) {
  check_rows(chunk.rows, origin.shape[0], chunk.weights);
  require(origin.shape[0] < 2 || origin.strides[0] == 1, "the origin must be contiguous");
  require(basis.size() == 0 || basis.shape[0] == origin.shape[0], "the basis needs a row for each feature");
}

void check_sums(const Chunk& chunk, const Buffer<double>& sums) {
  if (!Eigen::Map<const Col<double>>(sums.data(), sums.size()).allFinite())
    refuse_values(chunk.rows, chunk.first_row);
}

}  // namespace

Scatter scatter(const Chunk& chunk, VectorView<double> origin, MatrixView<double> basis,
                const Execution& execution) {
  check(chunk, origin, basis);
  const bool whole = basis.size() == 0;
  const Index d = origin.shape[0], width = whole ? d : basis.shape[1],
              capacity = Panel<double>::capacity_for(d);
  // The pairs of (1, z) with (1, y), then the squares of y.
  const Index n_pairs = (width + 1) * (d + 1), n_sums = n_pairs + d;
  require_memory(32.0 * n_sums, "the covariance");
  struct State {
    Panel<double> rows, projected, weighted, weights;
    Buffer<double> sums;
  };
  Buffer<double> total(n_sums);
  Team team(execution, 8.0 * n_sums);
  for_each_panel(
      team, row_count(chunk.rows), capacity, d * (8 + (whole ? d / 2.0 : 2.0 * width)), n_sums,
      [&] {
        return State{{d, capacity},
                     {whole ? 0 : width, capacity},
                     {chunk.weights.data ? d : 0, capacity},
                     {1, capacity},
                     Buffer<double>(n_sums)};
      },
      [&](State& state, Index first, Index count) {
        state.rows.load(chunk.rows, first, count, origin.data);
        PanelView<const double> weighted = state.rows.with_ones();
        if (chunk.weights.data) {
          state.weights.load_weights(chunk.weights, first, count);
          weighted = state.weighted.weigh(state.rows, state.weights);
        }
        if (!whole) {
          state.projected.project(state.rows, basis);
          kernels<double>().add_row_dots(state.rows.view(), without_first(weighted),
                                         state.sums.data() + n_pairs);
        }
        kernels<double>().add_pairs((whole ? state.rows : state.projected).with_ones(), weighted, whole,
                                    state.sums.data());
      },
      [&](State& state) { state.sums.drain_into(total.data()); });
  check_sums(chunk, total);

  Eigen::Map<RowMat<double>> pairs(total.data(), width + 1, d + 1);
  auto products = pairs.bottomRightCorner(width, d);
  Col<double> squares = Eigen::Map<Col<double>>(total.data() + n_pairs, d);
  if (whole) {
    products.triangularView<Eigen::StrictlyLower>() = products.transpose();
    squares = products.diagonal();
  }
  return {total[0], to_vector(pairs.row(0).tail(d)), to_vector(squares), to_matrix(products.transpose())};
}

Tensor<double> projected_cube(const Chunk& chunk, VectorView<double> origin, double scale,
                              MatrixView<double> basis, const Execution& execution) {
  check(chunk, origin, basis);
  const Index d = origin.shape[0], width = basis.shape[1];
  const Index capacity = Panel<double>::capacity_for(std::max(d, width));
  const double n_sums = PackedCube::entry_count(width + 2.0);
  require_memory(8 * 9 * n_sums, "the third moment of this many components");
  struct State {
    Panel<double> rows, projected, weighted, weights;
    PackedCube sums;
  };
  PackedCube total(width + 2);
  Team team(execution, 8 * n_sums);
  for_each_panel(
      team, row_count(chunk.rows), capacity, d * (8.0 + width) + n_sums, total.entries().size(),
      [&] {
        return State{{d, capacity},
                     {width + 1, capacity},
                     {width + 1, capacity},
                     {1, capacity},
                     PackedCube(width + 2)};
      },
      [&](State& state, Index first, Index count) {
        state.rows.load(chunk.rows, first, count, origin.data, scale);
        state.projected.project(state.rows, basis);
        PanelView<const double> inside = state.projected.view();
        --inside.features;
        double *outside = state.projected.feature(width), *inside_norms = state.weights.feature(0);
        kernels<double>().squared_norms(state.rows.view(), outside);
        kernels<double>().squared_norms(inside, inside_norms);
        for (Index n = 0; n < inside.length; ++n) outside[n] -= inside_norms[n];

        const auto plain = state.projected.with_ones();
        if (chunk.weights.data) state.weights.load_weights(chunk.weights, first, count);
        const auto middle = chunk.weights.data ? state.weighted.weigh(state.projected, state.weights) : plain;
        state.sums.add_triples<double>(plain, middle, plain);
      },
      [&](State& state) { state.sums.entries().drain_into(total.entries().data()); });
  check_sums(chunk, total.entries());
  return total.dense(0, 1);
}

}  // namespace jennrich
