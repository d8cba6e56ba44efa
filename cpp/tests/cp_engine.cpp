// The engine's seams: data of another order, and a constraint that the library does not have.
#include "check.hpp"
#include "cp/refine/normal_matrix.hpp"
#include "cp/solve.hpp"

namespace jennrich::testing {
namespace {

using Model = cp::Factors<double>;

// Calls body(number, index) for every entry, in row-major order.
template <class Body>
void for_each_entry(const cp::Shape& shape, Body body) {
  cp::Shape index(shape.size(), 0);
  for (Index number = 0; number < cp::n_entries(shape); ++number) {
    body(number, index);
    for (std::size_t mode = shape.size(); mode-- > 0;) {
      if (++index[mode] < shape[mode]) break;
      index[mode] = 0;
    }
  }
}

// One entry of term r, leaving out one mode's factor or none.
double term_at(const Model& model, Index r, const cp::Shape& index, int left_out = -1) {
  double value = 1;
  for (int mode = 0; mode < model.order(); ++mode) {
    if (mode != left_out) value *= model[mode](index[mode], r);
  }
  return value;
}

Col<double> entries_of(const Model& model) {
  Col<double> values = Col<double>::Zero(static_cast<Index>(cp::n_entries(model.shape)));
  for_each_entry(model.shape, [&](Index number, const cp::Shape& index) {
    for (Index r = 0; r < model.rank(); ++r) values[number] += term_at(model, r, index);
  });
  return values;
}

// A tensor of any order, by the definitions.
class NaiveData final : public cp::Data<double> {
 public:
  NaiveData(const cp::Shape& shape, const Col<double>& values)
      : Data(shape, values.squaredNorm()), values_(values) {}

  cp::Residual<double> residual(Team&, const Model& model, const Model& probe) const override {
    const Col<double> errors = values_ - entries_of(model);
    Model mttkrp(shape(), probe.rank());
    for_each_entry(shape(), [&](Index number, const cp::Shape& index) {
      for (int mode = 0; mode < order(); ++mode) {
        for (Index r = 0; r < probe.rank(); ++r) {
          mttkrp[mode](index[mode], r) += errors[number] * term_at(probe, r, index, mode);
        }
      }
    });
    return {errors.squaredNorm(), mttkrp};
  }

  Eigensystem<double, double> leading_subspace(Team&, int mode, Index width, Random&) const override {
    const Index length = shape()[mode];
    Mat<double> unfolding(length, values_.size() / length);
    std::vector<Index> filled(length, 0);
    for_each_entry(shape(), [&](Index number, const cp::Shape& index) {
      unfolding(index[mode], filled[index[mode]]++) = values_[number];
    });
    const auto all = hermitian_eigen(product(nullptr, unfolding, unfolding.transpose()));
    width = std::min(width, length);
    return {all.values.head(width).cwiseMax(0), all.vectors.leftCols(width)};
  }

  Tensor<double> multilinear_product(Team&, const std::vector<Mat<double>>& maps,
                                     const Model&) const override {
    const cp::Shape small{maps[0].cols(), maps[1].cols(), maps[2].cols(), maps[3].cols()};
    Tensor<double> core({small[0] * small[1], small[2], small[3]});
    for_each_entry(small, [&](Index to, const cp::Shape& columns) {
      for_each_entry(shape(), [&](Index from, const cp::Shape& rows) {
        double value = values_[from];
        for (int mode = 0; mode < order(); ++mode) value *= maps[mode](rows[mode], columns[mode]);
        core.data()[to] += value;
      });
    });
    return core;
  }

  Model highest_residual(const Model&) const override { throw std::logic_error("these tests need no entry"); }
  cp::Tucker<double> compress(Team&, Index, const Model&, Random&) const override {
    throw std::logic_error("only three-way data is compressed");
  }

 private:
  Col<double> values_;
};

// The first entry of each column is zero.
class StartsAtZero final : public cp::Constraint<double> {
 public:
  void project(Columns factor) const override { factor.row(0).setZero(); }
};

const cp::Shape kShape{4, 3, 5, 4};

Model random_model(Index rank, std::uint64_t seed) {
  Random random(seed);
  return Model::random(kShape, rank, random);
}

cp::Solution<double> solve_four_way(const Col<double>& values, Index rank,
                                    cp::Constraints<double> constraints = {}) {
  const DecomposeOptions<double> options;
  Team team(options.execution);
  const NaiveData data(kShape, values);
  return cp::solve<double>({team, data, std::move(constraints)}, cp::Frame{{0, 1, 2, 3}}, rank, options);
}

TEST(the_four_way_normal_matrix_matches_finite_differences) {
  constexpr double kStep = 1e-7;
  const Model model = random_model(3, 1);
  const Model direction = random_model(3, 2);
  Model moved = model;
  moved.stacked += kStep * direction.stacked;
  const NaiveData change(kShape, (entries_of(moved) - entries_of(model)) / kStep);
  const Execution execution{1};
  Team team(execution);
  Mat<double> image = direction.stacked;
  cp::NormalMatrix<double>(team, change, model, /*damping=*/0).apply(direction.stacked, image);
  CHECK(distance(image, change.mttkrp(team, model).stacked) < 1e-4);
}

TEST(a_noisy_four_way_tensor_is_searched_refined_and_its_rank_chosen) {
  const Col<double> signal = entries_of(random_model(2, 3));
  Random random(4);
  const Col<double> noise = 1e-3 * random_matrix<double>(signal.size(), 1, random);
  const cp::Solution<double> found = solve_four_way(signal + noise, kAutoRank);
  CHECK(found.model.rank() == 2 && found.report.converged && found.report.unique);
  CHECK(found.report.core_consistency > 99 && found.report.start == Start::kFallback);
  CHECK((entries_of(found.model) - signal).norm() < noise.norm() / 2);
}

TEST(each_mode_has_a_constraint_of_its_own) {
  cp::Constraints<double> constraints;
  constraints.set(1, std::make_shared<cp::Nonnegative>());
  constraints.set(2, std::make_shared<StartsAtZero>());
  Model truth = random_model(2, 5);
  constraints.make_start(truth);
  Random random(6);
  const Col<double> signal = entries_of(truth);
  const Col<double> noise = 1e-3 * random_matrix<double>(signal.size(), 1, random);
  const Model found = solve_four_way(signal + noise, 2, constraints).model;
  CHECK(found[1].minCoeff() >= 0 && found[2].row(0).isZero(0) && found[3].minCoeff() < 0);
  CHECK((entries_of(found) - signal).norm() < noise.norm() / 2);
}

}  // namespace
}  // namespace jennrich::testing
