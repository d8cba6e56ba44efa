#include "moments/scatter.hpp"

#include "linalg/matrix.hpp"
#include "moments/packed_cube.hpp"
#include "moments/panel.hpp"

namespace jennrich {
namespace {

// Loading a value into a panel takes about as long as this many multiply-adds.
constexpr double kLoadCost = 8;

Eigen::Map<Col<double>> as_column(Vector<double>& values) { return {values.data(), values.size()}; }

// Each column's pivot is one of its own values, so that a constant column has no scatter at all.
Vector<double> choose_pivot(const Chunk& chunk, Index heaviest) {
  // The median of about this many rows is no outlier, and costs nothing beside the pass.
  constexpr Index kPivotRows = 9;
  const Index n_rows = row_count(chunk.rows);
  const Index step = std::max<Index>(1, n_rows / kPivotRows);
  Vector<double> pivot({feature_count(chunk.rows)});
  std::vector<double> values;
  for (Index f = 0; f < pivot.size(); ++f) {
    if (chunk.is_weighted()) {
      pivot(f) = entry(chunk.rows, heaviest, f);
      continue;
    }
    values.clear();
    for (Index row = 0; row < n_rows; row += step) {
      values.push_back(entry(chunk.rows, row, f));
      if (std::isnan(values.back())) refuse_values(chunk.rows, chunk.first_row);  // NaN cannot be sorted
    }
    const auto median = values.begin() + values.size() / 2;
    std::nth_element(values.begin(), median, values.end());
    pivot(f) = *median;
  }
  return pivot;
}

// Turns the sums for y into those for y + step.
void shift(Scatter& scatter, const Col<double>& step) {
  const Col<double> before = as_column(scatter.sums);
  const Col<double> after = before + scatter.weight * step;
  as_column(scatter.pivot) -= step;
  as_column(scatter.sums) = after;
  as_column(scatter.squares) += step.cwiseProduct(before + after);
  auto products = as_eigen(scatter.products);
  for (Index f = 0; f < products.rows(); ++f) {
    products.row(f) += (before[f] * step + step[f] * after).transpose();
  }
}

void check_shapes(const Scatter& scatter, Index n_features) {
  const bool has_products = scatter.products.shape() == std::array{n_features, n_features};
  require(scatter.pivot.size() == n_features && scatter.sums.size() == n_features &&
              scatter.squares.size() == n_features && (has_products || scatter.products.size() == 0),
          "the sums of a scatter do not have its ", n_features, " features");
}

void check_frame(const Chunk& chunk, VectorView<double> origin, MatrixView<double> basis) {
  check_rows(chunk.rows, origin.shape[0], chunk.weights);
  require(origin.shape[0] < 2 || origin.strides[0] == 1, "the origin must be contiguous");
  require(basis.shape[0] == origin.shape[0], "the basis needs a row for each feature");
}

void check_sums(const Chunk& chunk, Buffer<double>& sums) {
  if (!as_column(sums).allFinite()) refuse_values(chunk.rows, chunk.first_row);
}

// Applies a chunk's weights to panels of its rows.
class Weigher {
 public:
  Weigher(const Chunk& chunk, Index n_features, Index capacity)
      : chunk_(chunk), weights_(1, capacity), weighted_(chunk.is_weighted() ? n_features : 0, capacity) {}

  // `panel` holds the rows from `first` on. The result includes its constant.
  PanelView<const double> weigh(const Panel<double>& panel, Index first) {
    if (!chunk_.is_weighted()) return panel.with_ones();
    weights_.load_weights(chunk_.weights, first, panel.count());
    return weighted_.weigh(panel, weights_);
  }

 private:
  const Chunk& chunk_;
  Panel<double> weights_;
  Panel<double> weighted_;
};

struct PairPass {
  Index n_sums;
  Index n_projected;      // the features of `PairWorker::projected`
  double cost_per_value;  // in multiply-adds
};

struct PairWorker {
  Panel<double> rows;
  Panel<double> projected;
  Weigher weigher;
  Buffer<double> sums;
};

// Calls add(worker, weighted) for each panel of y = x - origin, where `weighted` is w (1, y).
template <class Add>
Buffer<double> sum_pairs(const Chunk& chunk, const double* origin, const PairPass& pass,
                         const Execution& execution, Add add) {
  const Index d = feature_count(chunk.rows);
  const Index capacity = Panel<double>::capacity_for(d);
  const double n_bytes = 1.0 * sizeof(double) * pass.n_sums;
  // The sums, a worker's part of them, the result, and one copy in the caller's hands.
  constexpr double kScatterCopies = 4;
  require_memory(kScatterCopies * n_bytes, "the covariance");
  Buffer<double> total(pass.n_sums);
  Team team(execution, n_bytes);
  for_each_panel(
      team, row_count(chunk.rows), capacity, d * (kLoadCost + pass.cost_per_value), pass.n_sums,
      [&] {
        return PairWorker{
            {d, capacity}, {pass.n_projected, capacity}, {chunk, d, capacity}, Buffer<double>(pass.n_sums)};
      },
      [&](PairWorker& worker, Index first, Index count) {
        worker.rows.load(chunk.rows, first, count, origin);
        add(worker, worker.weigher.weigh(worker.rows, first));
      },
      [&](PairWorker& worker) { worker.sums.drain_into(total.data()); });
  check_sums(chunk, total);
  return total;
}

// The sums of w (1, y) (1, y)'.
void take_all_products(const Chunk& chunk, const Execution& execution, Scatter& result) {
  const Index d = result.pivot.size();
  const auto add = [](PairWorker& worker, PanelView<const double> weighted) {
    kernels<double>().add_pairs(worker.rows.with_ones(), weighted, /*upper=*/true, worker.sums.data());
  };
  Buffer<double> sums =
      sum_pairs(chunk, result.pivot.data(), {(d + 1) * (d + 1), 0, d / 2.0}, execution, add);
  const Eigen::Map<RowMat<double>> pairs(sums.data(), d + 1, d + 1);
  result.weight = pairs(0, 0);
  result.sums = to_vector(pairs.row(0).tail(d));
  result.squares = to_vector(pairs.diagonal().tail(d));
  result.products = Matrix<double>({d, d});
  as_eigen(result.products) = pairs.bottomRightCorner(d, d).selfadjointView<Eigen::Upper>();
}

// The sums of w (1, y), then those of w y * y.
void take_diagonal(const Chunk& chunk, const Execution& execution, Scatter& result) {
  const Index d = result.pivot.size();
  const auto add = [d](PairWorker& worker, PanelView<const double> weighted) {
    PanelView<const double> ones = worker.rows.with_ones();
    ones.features = 1;
    kernels<double>().add_pairs(ones, weighted, /*upper=*/false, worker.sums.data());
    kernels<double>().add_row_dots(worker.rows.view(), without_first(weighted), worker.sums.data() + 1 + d);
  };
  Buffer<double> sums = sum_pairs(chunk, result.pivot.data(), {1 + 2 * d, 0, 2}, execution, add);
  result.weight = sums[0];
  result.sums = to_vector(as_column(sums).segment(1, d));
  result.squares = to_vector(as_column(sums).tail(d));
}

}  // namespace

Scatter scatter(const Chunk& chunk, Products products, const Execution& execution) {
  const Index heaviest = check_rows(chunk.rows, feature_count(chunk.rows), chunk.weights);
  require(row_count(chunk.rows) > 0, "a scatter needs at least one row");
  Scatter result;
  result.pivot = choose_pivot(chunk, heaviest);
  if (products == Products::kAll) {
    take_all_products(chunk, execution, result);
  } else {
    take_diagonal(chunk, execution, result);
  }
  result.squared_weight = chunk.is_weighted() ? 0 : result.weight;
  for (Index row = 0; row < chunk.weights.shape[0]; ++row) {
    result.squared_weight += chunk.weights(row) * chunk.weights(row);
  }
  return result;
}

Scatter merged(Scatter a, Scatter b) {
  check_shapes(a, a.pivot.size());
  check_shapes(b, a.pivot.size());
  require(a.products.size() == b.products.size(), "cannot merge a whole scatter with a diagonal one");
  if (b.weight > a.weight) std::swap(a, b);  // the heavier side keeps its pivot
  shift(b, as_column(b.pivot) - as_column(a.pivot));
  a.weight += b.weight;
  a.squared_weight += b.squared_weight;
  as_column(a.sums) += as_column(b.sums);
  as_column(a.squares) += as_column(b.squares);
  as_eigen(a.products) += as_eigen(b.products);
  return a;
}

Scatter centred(Scatter scatter) {
  check_shapes(scatter, scatter.pivot.size());
  require(scatter.weight > 0, "there are no rows of positive weight");
  shift(scatter, -as_column(scatter.sums) / scatter.weight);
  as_column(scatter.squares) = as_column(scatter.squares).cwiseMax(0.0);
  return scatter;
}

Matrix<double> scatter_times(const Chunk& chunk, VectorView<double> origin, MatrixView<double> block,
                             const Execution& execution) {
  check_frame(chunk, origin, block);
  const Index d = block.shape[0];
  const Index width = block.shape[1];
  const auto add = [&](PairWorker& worker, PanelView<const double> weighted) {
    worker.projected.project(worker.rows, block);
    kernels<double>().add_pairs(worker.projected.view(), without_first(weighted), /*upper=*/false,
                                worker.sums.data());
  };
  Buffer<double> sums = sum_pairs(chunk, origin.data, {width * d, width, 2.0 * width}, execution, add);
  return to_matrix(Eigen::Map<RowMat<double>>(sums.data(), width, d).transpose());
}

Tensor<double> projected_cube(const Chunk& chunk, VectorView<double> origin, double scale,
                              MatrixView<double> basis, const Execution& execution) {
  check_frame(chunk, origin, basis);
  const Index d = basis.shape[0];
  const Index width = basis.shape[1];
  const Index capacity = Panel<double>::capacity_for(std::max(d, width));
  const double n_sums = PackedCube::entry_count(width + 2.0);
  // The packed sums and a worker's part, the dense cube at six times their size, and one to spare.
  constexpr double kCubeCopies = 9;
  require_memory(kCubeCopies * sizeof(double) * n_sums, "the third moment of this many components");
  struct Worker {
    Panel<double> rows;
    Panel<double> projected;  // and the squared norm, as one more feature
    Weigher weigher;
    PackedCube sums;
  };
  PackedCube total(width + 2);
  Team team(execution, sizeof(double) * n_sums);
  for_each_panel(
      team, row_count(chunk.rows), capacity, d * (kLoadCost + width) + n_sums, total.entries().size(),
      [&] {
        return Worker{
            {d, capacity}, {width + 1, capacity}, {chunk, width + 1, capacity}, PackedCube(width + 2)};
      },
      [&](Worker& worker, Index first, Index count) {
        worker.rows.load(chunk.rows, first, count, origin.data, scale);
        worker.projected.project(worker.rows, basis);
        kernels<double>().squared_norms(worker.rows.view(), worker.projected.feature(width));
        const PanelView<const double> plain = worker.projected.with_ones();
        worker.sums.add_triples<double>(plain, worker.weigher.weigh(worker.projected, first), plain);
      },
      [&](Worker& worker) { worker.sums.entries().drain_into(total.entries().data()); });
  check_sums(chunk, total.entries());
  return total.dense(0, 1);
}

}  // namespace jennrich
