#include "models/mixture/halves.hpp"

#include "linalg/multiply.hpp"

namespace jennrich {
namespace {

// EM follows every cut, so a rough direction will do.
constexpr int kPowerSteps = 2;
// Gathering and sweeping a value, in the multiply-adds of a matrix product.
constexpr double kCutCost = 50;
// Fetching this many rows ahead hides the latency of memory.
constexpr Index kRowsAhead = 4;
constexpr Index kCacheLine = 64;

// A component's rows about their own mean, in floats. They stay in the cache from one sweep to the next.
struct FloatCluster {
  RowMat<float> rows;
  Col<float> weights;  // they sum to 1
  Col<float> squared_norms;
  Eigen::RowVectorXd mean;
  double unit;

  // The weighted sum of the rows, each times its factor.
  Col<float> moment(const Col<float>& factors) const {
    const Col<float> weighted = weights.cwiseProduct(factors);
    return times(view_of(rows.transpose()), weighted);
  }

  Col<float> positions_along(const Col<float>& direction) const {
    return times(view_of(rows), direction.stableNormalized());
  }

  static Col<float> times(MatrixView<float> matrix, const Col<float>& vector) {
    Col<float> result(matrix.shape[0]);
    kernels<float>().multiply(Operand(matrix).values, {vector.data(), vector.size(), 1, 1, 1},
                              {result.data(), result.size(), 1, 1, 1}, 1, /*add=*/false);
    return result;
  }
};

// Sets the rows about the centre, as rounded to their own type, and returns that.
template <class T>
Eigen::RowVectorXd copy_members(MatrixView<T> rows, const std::vector<Index>& members,
                                const Eigen::RowVectorXd& centre, FloatCluster& cluster) {
  const Eigen::RowVectorX<T> origin = centre.cast<T>();
  const Index d = centre.size();
  const Index across = rows.strides[1];
  const double scale = 1 / cluster.unit;
  for (Index n = 0; n < cluster.rows.rows(); ++n) {
    const T* from = &rows(members[n], 0);
    float* to = &cluster.rows(n, 0);
    // The members lie scattered, so the hardware cannot guess the next.
    if (n + kRowsAhead < cluster.rows.rows()) {
      const T* next = &rows(members[n + kRowsAhead], 0);
      for (Index f = 0; f < d; f += kCacheLine / sizeof(T)) __builtin_prefetch(next + f * across);
    }
    for (Index f = 0; f < d; ++f) to[f] = float((from[f * across] - origin[f]) * T(scale));
  }
  return origin.template cast<double>();
}

FloatCluster gather(const Chunk& chunk, const std::vector<Index>& members, const Eigen::RowVectorXd& centre,
                    double unit) {
  const Index count = static_cast<Index>(members.size());
  const Index d = centre.size();
  FloatCluster cluster{RowMat<float>(count, d), {}, Col<float>(count), {}, unit};
  cluster.mean =
      std::visit([&](auto rows) { return copy_members(rows, members, centre, cluster); }, chunk.rows);
  const Col<double> weights =
      Col<double>::NullaryExpr(count, [&](Index n) { return chunk.weight(members[n]); });
  cluster.weights = (weights / weights.sum()).cast<float>();

  const Eigen::RowVectorXf offset = cluster.moment(Col<float>::Ones(count));
  cluster.mean += unit * offset.cast<double>();
  for (Index n = 0; n < count; ++n) {
    cluster.rows.row(n) -= offset;
    cluster.squared_norms[n] = kernels<float>().sum_of_squares(&cluster.rows(n, 0), d);
  }
  return cluster;
}

// The exact 2-means of positions on a line whose mean is zero, as a 1 for each row of the lower half. Unlike
// Lloyd's steps from the middle, it finds a small group at one end. All zeros if there is no cut.
Col<float> lower_half(const Col<float>& positions, const Col<float>& weights, Index least_rows) {
  const Index count = positions.size();
  if (!positions.allFinite()) return Col<float>::Zero(count);
  std::vector<std::pair<float, float>> line(count);
  for (Index n = 0; n < count; ++n) line[n] = {positions[n], weights[n]};
  std::sort(line.begin(), line.end());

  const double total = weights.cast<double>().sum();
  float threshold = -std::numeric_limits<float>::infinity();
  double most_between = 0;
  double weight = 0;
  double moment = 0;
  for (Index n = 0; n + least_rows < count; ++n) {
    weight += line[n].second;
    moment += double(line[n].second) * line[n].first;
    if (n + 1 < least_rows || line[n].first == line[n + 1].first || !(weight < total)) continue;
    const double between = moment * moment / (weight * (total - weight));
    if (!(between > most_between)) continue;
    most_between = between;
    threshold = line[n].first;
  }
  return (positions.array() <= threshold).cast<float>();
}

// Power iteration starts from the farthest rows, so that it also finds a few that belong elsewhere.
Col<float> cut(const FloatCluster& cluster, Index least_rows) {
  const Eigen::ArrayXf excess =
      cluster.squared_norms.array() / cluster.weights.dot(cluster.squared_norms) - 1;
  Index farthest = 0;
  cluster.squared_norms.maxCoeff(&farthest);
  Col<float> factors = excess.max(0.0f).square();
  factors[farthest] += 1 + factors[farthest];  // or the rows of a symmetric cluster would cancel
  for (int step = 0; step <= kPowerSteps; ++step) factors = cluster.positions_along(cluster.moment(factors));

  // The direction between the halves' means is better than the widest, if one half is small.
  const Col<float> rough = lower_half(factors, cluster.weights, least_rows);
  return lower_half(cluster.positions_along(cluster.moment(rough)), cluster.weights, least_rows);
}

void record(const FloatCluster& cluster, const Col<float>& is_first, Index j, Halves& halves) {
  const std::array<Col<float>, 2> sides{is_first, 1 - is_first.array()};
  const std::array<double, 2> weights{cluster.weights.dot(sides[0]), cluster.weights.dot(sides[1])};
  const double fraction = weights[0] / (weights[0] + weights[1]);
  if (!(fraction > 0 && fraction < 1)) return;
  for (const int side : {0, 1}) {
    const Eigen::RowVectorXd shift = cluster.moment(sides[side]).cast<double>() / weights[side];
    const double squares =
        cluster.weights.cwiseProduct(sides[side]).dot(cluster.squared_norms) / weights[side];
    const double spread = std::max(squares - shift.squaredNorm(), 0.0);
    (side == 0 ? halves.first_means : halves.second_means).row(j) = cluster.mean + cluster.unit * shift;
    halves.variances(j, side) = spread / shift.size() * cluster.unit * cluster.unit;
  }
  halves.fractions[j] = fraction;
}

}  // namespace

Halves halve_components(const Components& components, const Chunk& chunk, VectorView<std::int32_t> labels,
                        Index least_rows, const Execution& execution) {
  const Index k = components.size();
  const Index d = components.means.cols();
  const Index n_rows = row_count(chunk.rows);
  check_rows(chunk.rows, d, chunk.weights);
  require(components.dispersions.rows() == k && components.dispersions.cols() == 1,
          "a spherical component has one variance");
  require(labels.shape[0] == n_rows && least_rows > 0, "each row needs a label, and each half a row");
  std::vector<std::vector<Index>> members(k);
  for (Index n = 0; n < n_rows; ++n) {
    require(labels(n) >= 0 && labels(n) < k, "a label names component ", labels(n), " of ", k);
    if (chunk.weight(n) > 0) members[labels(n)].push_back(n);
  }

  Halves halves{components.means, components.means, components.dispersions.replicate(1, 2),
                Col<double>::Zero(k)};
  const Blocks blocks = Blocks::of_work(k, kCutCost * n_rows * d / k);
  Team team(execution);
  team.for_each(blocks.count(), [&](Index block, int) {
    for (Index j = blocks.begin(block); j < blocks.end(block); ++j) {
      if (static_cast<Index>(members[j].size()) < 2 * least_rows) continue;
      const double deviation = std::sqrt(components.dispersions(j, 0));
      const FloatCluster cluster = gather(chunk, members[j], components.means.row(j), deviation);
      record(cluster, cut(cluster, least_rows), j, halves);
    }
  });
  return halves;
}

}  // namespace jennrich
