// The mixture's passes, each on several threads. Their statistics are tested from Python.
#include "check.hpp"
#include "families/spherical.hpp"
#include "models/mixture/moves.hpp"
#include "moments/scatter.hpp"
#include "poisson.hpp"

namespace jennrich::testing {
namespace {

constexpr Index kRows = 30'001;  // enough for several threads, and no whole number of panels
constexpr Index kFeatures = 5;
const Execution kOneThread{1};
const Execution kThreeThreads{3};

template <class A, class B>
bool is_near(const A& a, const B& b, double tolerance) {
  return ((a - b).array().abs() < tolerance).all();
}

Chunk chunk_of(const RowMat<double>& rows) { return {view_of(rows)}; }

RowMat<double> noise(Index n_rows, Index n_features, std::uint64_t seed) {
  Random random(seed);
  return random_matrix<double>(n_rows, n_features, random);
}

// Three clusters far apart. Row n belongs to cluster n % 3.
const RowMat<double> kCentres = 10 * RowMat<double>::Identity(3, kFeatures);

RowMat<double> clustered_rows() {
  RowMat<double> rows = noise(kRows, kFeatures, 1);
  for (Index n = 0; n < kRows; ++n) rows.row(n) += kCentres.row(n % 3);
  return rows;
}

const Spherical kSpheres(/*shared=*/false, /*least_variance=*/0);

Mixture spheres_at(const RowMat<double>& means) {
  const Index k = means.rows();
  return {Col<double>::Constant(k, 1.0 / k), {means, RowMat<double>::Ones(k, 1)}};
}

Mixture fitted(const Family& family, const Mixture& start, const RowMat<double>& rows) {
  return fit_mixture(family, start, chunk_of(rows), {50, 1e-5}, kThreeThreads).last.parameters;
}

Mixture split_one(const Family& family, const Mixture& mixture, const RowMat<double>& rows,
                  const Execution& execution) {
  const SplitChoice choice{1, SplitBy::kMisfit, Col<double>::Ones(mixture.size()), 0};
  return split(family, mixture, chunk_of(rows), 1.0 * rows.rows(), choice, execution);
}

bool has_means(const Mixture& mixture, const RowMat<double>& means, double tolerance) {
  bool found = mixture.size() == means.rows();
  for (Index j = 0; j < means.rows(); ++j) {
    found &= (mixture.components.means.rowwise() - means.row(j)).rowwise().norm().minCoeff() < tolerance;
  }
  return found;
}

TEST(scatters_merge_to_the_central_sums_at_any_offset) {
  const RowMat<double> rows = noise(kRows, kFeatures, 1).array() + 1e8;
  const Col<double> weights = noise(kRows, 1, 2).cwiseAbs();
  const RowMat<double> near = rows.array() - 1e8;
  const Eigen::RowVectorXd mean = weights.transpose() * near / weights.sum();
  const RowMat<double> central = near.rowwise() - mean;
  const RowMat<double> expected = central.transpose().lazyProduct(weights.asDiagonal() * central);

  for (const Products products : {Products::kAll, Products::kDiagonal}) {
    const auto part = [&](Index first, Index count) {
      const Chunk chunk{view_of(rows.middleRows(first, count)), {weights.data() + first, {count}, {1}}};
      return scatter(chunk, products, Precision::kDouble, Gaps::kRefused, kThreeThreads);
    };
    Scatter all = centred(merged(part(0, 100), part(100, kRows - 100)));
    CHECK(std::abs(all.weight - weights.sum()) < 1e-8);
    CHECK(std::abs(all.weight_norm - weights.norm()) < 1e-8);
    CHECK(std::abs(all.pivot(2) - 1e8 - mean[2]) < 1e-7);
    CHECK(distance(all.squares, Col<double>(expected.diagonal())) < 1e-8);
    CHECK(products == Products::kDiagonal || distance(all.products, expected) < 1e-8);
  }
}

TEST(the_scatter_multiplies_a_block_without_being_formed) {
  const RowMat<double> rows = noise(kRows, kFeatures, 1);
  const RowMat<double> block = noise(kFeatures, 2, 2);
  const Vector<double> origin({kFeatures});
  const RowMat<double> expected = rows.transpose().lazyProduct(rows.lazyProduct(block).eval());
  CHECK(distance(scatter_times(chunk_of(rows), origin.view(), view_of(block), kThreeThreads), expected) <
        1e-8);
}

TEST(the_projected_cube_holds_the_coordinates_and_the_norm) {
  const RowMat<double> rows = noise(kRows, kFeatures, 1);
  const RowMat<double> basis = RowMat<double>::Identity(kFeatures, 2);
  const Vector<double> origin({kFeatures});
  const Tensor<double> cube = projected_cube(chunk_of(rows), origin.view(), 2, view_of(basis), kThreeThreads);
  const Eigen::ArrayXXd y = 2 * rows;
  CHECK(cube(0, 0, 0) == kRows);
  CHECK(std::abs(cube(1, 2, 2) - (y.col(0) * y.col(1).square()).sum()) < 1e-8);
  CHECK(std::abs(cube(0, 1, 3) - (y.col(0) * y.square().rowwise().sum()).sum()) < 1e-8);
}

TEST(em_stops_at_its_tolerance_or_its_last_step) {
  double gain = -1;
  const auto halve = [&] { return gain /= 2; };
  const Convergence reached = run_em(halve, 10, 0.2);
  CHECK(reached.converged && reached.n_iter == 3 && reached.gain == -0.125);
  const Convergence cut_short = run_em(halve, 2, 0);
  CHECK(!cut_short.converged && cut_short.n_iter == 2);
}

TEST(an_expectation_step_accounts_for_every_row) {
  const RowMat<double> rows = noise(kRows, kFeatures, 1);
  const Mixture mixture = spheres_at(RowMat<double>::Identity(3, kFeatures));
  const Statistics one = expectation(kSpheres, mixture, chunk_of(rows), kOneThread).statistics;
  const Statistics three = expectation(kSpheres, mixture, chunk_of(rows), kThreeThreads).statistics;
  CHECK(std::abs(one.counts.sum() - kRows) < 0.01 && one.sums == three.sums);
}

TEST(predictions_follow_the_densities) {
  const RowMat<double> rows = clustered_rows();
  std::vector<std::int64_t> labels(kRows);
  Col<double> margins(kRows);
  RowMat<double> probabilities(kRows, 3);
  Col<double> log_densities(kRows);
  predict(kSpheres, spheres_at(kCentres), chunk_of(rows),
          {labels.data(), margins.data(), probabilities.data(), log_densities.data()}, kThreeThreads);
  for (Index n = 0; n < kRows; n += 1000) {
    Col<double> scores = -(kCentres.rowwise() - rows.row(n)).rowwise().squaredNorm() / 2;
    std::sort(scores.begin(), scores.end());
    const double constant = -std::log(3.0) - kFeatures / 2.0 * std::log(2 * double(EIGEN_PI));
    CHECK(labels[n] == n % 3 && std::abs(probabilities(n, n % 3) - 1) < 1e-12);
    CHECK(std::abs(margins[n] - (scores[2] - scores[1])) < 1e-10);
    CHECK(std::abs(log_densities[n] - (scores[2] + constant)) < 1e-10);
  }
}

TEST(a_split_parts_the_component_that_holds_two_clusters) {
  const RowMat<double> rows = clustered_rows();
  RowMat<double> means = kCentres.topRows(2);
  means.row(1) = (kCentres.row(1) + kCentres.row(2)) / 2;
  const Mixture two = fitted(kSpheres, spheres_at(means), rows);
  const Mixture three = split_one(kSpheres, two, rows, kThreeThreads);
  CHECK(has_means(three, kCentres, 0.05));
  CHECK(is_near(three.weights, Col<double>::Constant(3, 1 / 3.0), 1e-3));
  CHECK(three.components.means == split_one(kSpheres, two, rows, kOneThread).components.means);
}

TEST(a_join_or_a_drop_removes_one_of_two_twins) {
  const RowMat<double> rows = clustered_rows();
  const Mixture twins = spheres_at(kCentres(picks({0, 1, 2, 1}), Eigen::all));
  const RowMat<double> no_handicaps = RowMat<double>::Zero(4, 4);
  const Mixture joined = join(kSpheres, twins, 1, view_of(no_handicaps));
  CHECK(has_means(joined, kCentres, 1e-12) && joined.weights[1] == 0.5);
  CHECK(has_means(drop(kSpheres, twins, chunk_of(rows), kRows, 1, kThreeThreads), kCentres, 1e-12));
}

TEST(only_a_collapsed_component_earns_a_reward) {
  Mixture mixture = spheres_at(kCentres.topRows(2));
  CHECK(collapse_reward(kSpheres, mixture, kRows) == 0);
  mixture.components.dispersions(1, 0) = 1e-12;
  CHECK(std::abs(collapse_reward(kSpheres, mixture, kRows) - kFeatures / 4.0 * std::log(0.5e12)) < 1e-9);
}

// The number of arrivals in unit time.
double poisson_draw(double rate, Random& random) {
  int count = 0;
  for (double left = rate + std::log(random.uniform()); left > 0; left += std::log(random.uniform())) ++count;
  return count;
}

TEST(another_family_is_fitted_and_searched_by_the_same_code) {
  const RowMat<double> rates{{1, 9, 4}, {8, 2, 4}};
  RowMat<double> rows(kRows / 3, 3);
  Random random(1);
  for (Index n = 0; n < rows.rows(); ++n) {
    for (Index f = 0; f < 3; ++f) rows(n, f) = poisson_draw(rates(n % 4 == 0, f), random);
  }
  const Poisson poisson;
  const Mixture one = fitted(poisson, {Col<double>::Ones(1), Poisson::with_rates(rates.row(0))}, rows);
  CHECK(is_near(one.components.means, rows.colwise().mean(), 1e-10));

  const Mixture halves = split_one(poisson, one, rows, kThreeThreads);
  const MixtureRun run = fit_mixture(poisson, halves, chunk_of(rows), {50, 1e-8}, kThreeThreads);
  const Mixture& two = run.last.parameters;
  CHECK(run.convergence.converged && has_means(two, rates, 0.15));
  CHECK(std::abs(two.weights.minCoeff() - 0.25) < 0.01);
  const double log_likelihood = expectation(poisson, two, chunk_of(rows), kOneThread).log_likelihood;
  CHECK(std::abs(log_likelihood / rows.rows() - run.last.lower_bound) < 1e-7);

  const RowMat<double> no_handicaps = RowMat<double>::Zero(2, 2);
  CHECK(is_near(join(poisson, two, 1, view_of(no_handicaps)).components.means, one.components.means, 1e-10));
  CHECK(n_parameters(poisson, 2, 3) == 7);
}

}  // namespace
}  // namespace jennrich::testing
