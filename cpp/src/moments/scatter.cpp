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
    values.clear();
    const auto offer = [&](Index row) {
      if (std::isfinite(entry(chunk.rows, row, f))) values.push_back(entry(chunk.rows, row, f));
    };
    if (chunk.is_weighted()) offer(heaviest);
    for (Index row = 0; !chunk.is_weighted() && row < n_rows; row += step) offer(row);
    for (Index row = 0; values.empty() && row < n_rows; ++row) offer(row);
    if (values.empty()) continue;
    const auto median = values.begin() + values.size() / 2;
    std::nth_element(values.begin(), median, values.end());
    pivot(f) = *median;
  }
  return pivot;
}

double weight_norm(const Chunk& chunk, Index heaviest) {
  if (!chunk.is_weighted()) return std::sqrt(row_count(chunk.rows));
  const double unit = std::max(chunk.weights(heaviest), std::numeric_limits<double>::min());
  double squares = 0;
  for (Index row = 0; row < chunk.weights.shape[0]; ++row) squares += std::pow(chunk.weights(row) / unit, 2);
  return unit * std::sqrt(squares);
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
              scatter.squares.size() == n_features && scatter.lowest.size() == n_features &&
              scatter.highest.size() == n_features && (has_products || scatter.products.size() == 0),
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
template <class T>
class Weigher {
 public:
  Weigher(const Chunk& chunk, Index n_features, Index capacity)
      : chunk_(chunk), weights_(1, capacity), weighted_(chunk.is_weighted() ? n_features : 0, capacity) {}

  // `panel` holds the rows from `first` on. The result includes its constant.
  PanelView<const T> weigh(const Panel<T>& panel, Index first) {
    if (!chunk_.is_weighted()) return panel.with_ones();
    weights_.load_weights(chunk_.weights, first, panel.count());
    return weighted_.weigh(panel, weights_);
  }

 private:
  const Chunk& chunk_;
  Panel<T> weights_;
  Panel<T> weighted_;
};

struct PairPass {
  Index n_sums;
  Index n_projected;      // the features of `PairWorker::projected`
  double cost_per_value;  // in multiply-adds
};

template <class T>
struct PairSums {
  Buffer<double> sums;
  Col<T> lowest;  // of y, and of zero
  Col<T> highest;

  PairSums(Index n_sums, Index d) : sums(n_sums), lowest(Col<T>::Zero(d)), highest(Col<T>::Zero(d)) {}
};

template <class T>
struct PairWorker {
  Panel<T> rows;
  Panel<T> projected;
  Weigher<T> weigher;
  PairSums<T> found;
};

// Calls add(worker, weighted) for each panel of y = x - origin, where `weighted` is w (1, y).
template <class T, class Add>
PairSums<T> sum_pairs(const Chunk& chunk, const double* origin, const PairPass& pass,
                      const Execution& execution, Add add) {
  const Index d = feature_count(chunk.rows);
  const Index capacity = Panel<T>::capacity_for(d);
  const double n_bytes = 1.0 * sizeof(double) * pass.n_sums;
  // The sums, a worker's part of them, the result, and one copy in the caller's hands.
  constexpr double kScatterCopies = 4;
  require_memory(kScatterCopies * n_bytes, "the covariance");
  PairSums<T> total(pass.n_sums, d);
  Team team(execution, n_bytes);
  for_each_panel(
      team, row_count(chunk.rows), capacity, d * (kLoadCost + pass.cost_per_value), pass.n_sums,
      [&] {
        return PairWorker<T>{
            {d, capacity}, {pass.n_projected, capacity}, {chunk, d, capacity}, {pass.n_sums, d}};
      },
      [&](PairWorker<T>& worker, Index first, Index count) {
        worker.rows.load(chunk.rows, first, count, origin);
        add(worker, worker.weigher.weigh(worker.rows, first));
      },
      [&](PairWorker<T>& worker) {
        worker.found.sums.drain_into(total.sums.data());
        total.lowest = total.lowest.cwiseMin(worker.found.lowest);
        total.highest = total.highest.cwiseMax(worker.found.highest);
      });
  return total;
}

// Fills in a scatter that has its pivot. The sums are those of w (1, y), followed by the rest of w (1, y) (1,
// y)' or by its diagonal.
template <class T>
void take_sums(const Chunk& chunk, Products products, const Execution& execution, Scatter& result) {
  const Index d = result.pivot.size();
  const bool is_whole = products == Products::kAll;
  const auto add = [&](PairWorker<T>& worker, PanelView<const T> weighted) {
    double* sums = worker.found.sums.data();
    kernels<T>().widen_ranges(worker.rows.view(), worker.found.lowest.data(), worker.found.highest.data());
    PanelView<const T> leading = worker.rows.with_ones();
    if (!is_whole) leading.features = 1;
    kernels<T>().add_pairs(leading, weighted, /*upper=*/true, sums);
    if (!is_whole) kernels<T>().add_row_dots(worker.rows.view(), without_first(weighted), sums + 1 + d);
  };
  const PairPass pass = is_whole ? PairPass{(d + 1) * (d + 1), 0, d / 2.0} : PairPass{1 + 2 * d, 0, 2};
  PairSums<T> total = sum_pairs<T>(chunk, result.pivot.data(), pass, execution, add);

  result.lowest = to_vector(as_column(result.pivot) + total.lowest.template cast<double>());
  result.highest = to_vector(as_column(result.pivot) + total.highest.template cast<double>());
  result.weight = total.sums[0];
  result.sums = to_vector(as_column(total.sums).segment(1, d));
  if (!is_whole) {
    result.squares = to_vector(as_column(total.sums).tail(d));
    return;
  }
  const Eigen::Map<RowMat<double>> pairs(total.sums.data(), d + 1, d + 1);
  result.squares = to_vector(pairs.diagonal().tail(d));
  result.products = Matrix<double>({d, d});
  as_eigen(result.products) = pairs.bottomRightCorner(d, d).selfadjointView<Eigen::Upper>();
}

// Whether each column is constant, or has a range whose square is far from the limits of a float.
bool suited_floats(Scatter& scatter) {
  const Eigen::ArrayXd ranges = as_column(scatter.highest) - as_column(scatter.lowest);
  return (ranges == 0 || (ranges > 1e-12 && ranges < 1e12)).all();
}

}  // namespace

Scatter scatter(const Chunk& chunk, Products products, Precision precision, Gaps gaps,
                const Execution& execution) {
  const Index heaviest = check_rows(chunk.rows, feature_count(chunk.rows), chunk.weights);
  require(row_count(chunk.rows) > 0, "a scatter needs at least one row");
  Scatter result;
  result.pivot = choose_pivot(chunk, heaviest);
  const bool tries_floats = precision == Precision::kSingle && !chunk.is_weighted() &&
                            std::holds_alternative<MatrixView<float>>(chunk.rows);
  if (tries_floats) take_sums<float>(chunk, products, execution, result);
  if (!tries_floats || !suited_floats(result)) take_sums<double>(chunk, products, execution, result);
  const bool is_finite = gaps == Gaps::kAllowed
                             ? as_column(result.lowest).allFinite() && as_column(result.highest).allFinite()
                             : as_column(result.squares).allFinite();
  if (!is_finite) check_finite(chunk.rows, chunk.first_row, gaps);
  result.weight_norm = weight_norm(chunk, heaviest);
  return result;
}

Scatter merged(Scatter a, Scatter b) {
  check_shapes(a, a.pivot.size());
  check_shapes(b, a.pivot.size());
  require(a.products.size() == b.products.size(), "cannot merge a whole scatter with a diagonal one");
  if (b.weight > a.weight) std::swap(a, b);  // the heavier side keeps its pivot
  shift(b, as_column(b.pivot) - as_column(a.pivot));
  a.weight += b.weight;
  a.weight_norm = std::hypot(a.weight_norm, b.weight_norm);
  as_column(a.sums) += as_column(b.sums);
  as_column(a.squares) += as_column(b.squares);
  as_eigen(a.products) += as_eigen(b.products);
  as_column(a.lowest) = as_column(a.lowest).cwiseMin(as_column(b.lowest));
  as_column(a.highest) = as_column(a.highest).cwiseMax(as_column(b.highest));
  return a;
}

Scatter centred(Scatter scatter) {
  check_shapes(scatter, scatter.pivot.size());
  require(scatter.weight > 0, "there are no rows of positive weight");
  shift(scatter, -as_column(scatter.sums) / scatter.weight);
  for (double& square : as_column(scatter.squares)) square = std::max(square, 0.0);  // keeps a NaN
  return scatter;
}

Matrix<double> scatter_times(const Chunk& chunk, VectorView<double> origin, MatrixView<double> block,
                             const Execution& execution) {
  check_frame(chunk, origin, block);
  const Index d = block.shape[0];
  const Index width = block.shape[1];
  const auto add = [&](PairWorker<double>& worker, PanelView<const double> weighted) {
    worker.projected.project(worker.rows, block);
    kernels<double>().add_pairs(worker.projected.view(), without_first(weighted), /*upper=*/false,
                                worker.found.sums.data());
  };
  Buffer<double> sums =
      sum_pairs<double>(chunk, origin.data, {width * d, width, 2.0 * width}, execution, add).sums;
  check_sums(chunk, sums);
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
    Weigher<double> weigher;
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
