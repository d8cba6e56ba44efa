// The diagonal, tied and full families, against sums written out row by row.
#include "check.hpp"
#include "families/correlated.hpp"
#include "families/diagonal.hpp"
#include "models/mixture/moves.hpp"

namespace jennrich::testing {
namespace {

constexpr Index kRows = 6001;
constexpr Index kFeatures = 13;  // no whole number of vectors or of tiles
const Execution kThreads{3};

Regularisation slight_regularisation() {
  const Eigen::ArrayXd ones = Eigen::ArrayXd::Ones(kFeatures);
  return {ones, 1e-10 * ones, 1e-12 * ones, 0 * ones, /*row_weight=*/1e-9};
}

// Two correlated clusters far apart. Row n belongs to cluster n % 2.
RowMat<double> clustered_rows() {
  Random random(1);
  RowMat<double> rows = random_matrix<double>(kRows, kFeatures, random);
  rows.rightCols(kFeatures - 1) += 0.5 * rows.leftCols(kFeatures - 1).eval();
  for (Index n = 1; n < kRows; n += 2) rows.row(n).array() += 9;
  return rows;
}

RowMat<double> covariance_of_even_rows(const RowMat<double>& rows) {
  RowMat<double> even = rows(Eigen::seq(0, Eigen::last, 2), Eigen::all);
  even.rowwise() -= even.colwise().mean().eval();
  return even.transpose().lazyProduct(even) / even.rows();
}

struct Case {
  std::shared_ptr<const Family> family;
  Components single;
};

std::vector<Case> cases() {
  const RowMat<double> mean = RowMat<double>::Zero(1, kFeatures);
  const Col<double> packed = Covariance::pack(RowMat<double>::Identity(kFeatures, kFeatures));
  return {{std::make_shared<Diagonal>(slight_regularisation(), false), {mean, mean.array() + 1}},
          {std::make_shared<Tied>(slight_regularisation()), {mean, RowMat<double>(1, 0), packed}},
          {std::make_shared<Full>(slight_regularisation()), {mean, packed.transpose()}}};
}

// One component is fitted, split, and fitted again.
Mixture two_components(const Case& of, const Chunk& chunk, const Execution& execution) {
  const auto fitted = [&](const Mixture& start) {
    return fit_mixture(*of.family, start, chunk, {100, 1e-7, /*to_optimum=*/true}, execution).last.parameters;
  };
  const Mixture one = fitted({Col<double>::Ones(1), of.single});
  return fitted(
      split(*of.family, one, chunk, kRows, {1, SplitBy::kMisfit, Col<double>::Ones(1), 0}, execution));
}

// How far the covariance of the even rows' component is from `expected`, in the entries that it has.
double covariance_error(const Components& found, const RowMat<double>& expected) {
  const Index even = found.means(0, 0) < found.means(1, 0) ? 0 : 1;
  if (found.dispersions.cols() == kFeatures) {
    return (found.dispersions.row(even).transpose() - expected.diagonal()).cwiseAbs().maxCoeff();
  }
  const double* packed = found.tied.size() > 0 ? found.tied.data() : &found.dispersions(even, 0);
  return (Covariance(packed, kFeatures).matrix() - expected).cwiseAbs().maxCoeff();
}

TEST(a_packed_covariance_whitens_its_matrix_and_raises_a_small_pivot) {
  RowMat<double> matrix = covariance_of_even_rows(clustered_rows());
  matrix.row(5) = matrix.row(2);
  matrix.col(5) = matrix.col(2);
  const Col<double> packed = Covariance::pack(matrix, Eigen::ArrayXd::Constant(kFeatures, 1e-4));
  const Covariance covariance(packed.data(), kFeatures);
  matrix(5, 5) += 1e-4;
  CHECK((covariance.matrix() - matrix).cwiseAbs().maxCoeff() < 1e-12);
  CHECK(std::abs(covariance.mean_distance(matrix) - kFeatures) < 1e-8);
}

TEST(each_shape_finds_the_clusters_covariance_on_any_number_of_threads) {
  const RowMat<double> rows = clustered_rows();
  const Mat<float> columns = rows.cast<float>();
  for (const Case& each : cases()) {
    const Components found = two_components(each, {view_of(rows)}, kThreads).components;
    const double tolerance = found.tied.size() > 0 ? 0.02 : 1e-5;  // a tied one has the odd rows too
    CHECK(covariance_error(found, covariance_of_even_rows(rows)) < tolerance);
    CHECK(found.means == two_components(each, {view_of(rows)}, Execution{1}).components.means);
    const Components of_floats = two_components(each, {view_of(columns)}, kThreads).components;
    CHECK(covariance_error(of_floats, covariance_of_even_rows(rows)) < tolerance);
  }
}

TEST(each_shape_fills_gaps_and_merges_back_into_one) {
  const RowMat<double> whole = clustered_rows();
  RowMat<double> rows = whole;
  Random random(2);
  for (double& value : rows.reshaped()) value = random.uniform() < 0.1 ? NAN : value;
  for (const Case& each : cases()) {
    const Mixture two = two_components(each, {view_of(rows)}, kThreads);
    CHECK(covariance_error(two.components, covariance_of_even_rows(whole)) < 0.03);
    CHECK(label_cost(*each.family, two, {view_of(rows)}, kThreads) < 1e-6);
    CHECK(collapse_reward(*each.family, two, kRows) == 0);
    const RowMat<double> no_handicaps = RowMat<double>::Zero(2, 2);
    const Mixture one = join(*each.family, two, 1, view_of(no_handicaps));
    CHECK((one.components.means - whole.colwise().mean()).cwiseAbs().maxCoeff() < 0.02);
  }
}

}  // namespace
}  // namespace jennrich::testing
