// The models' passes, so that the sanitizers see them too. Their statistics are tested from Python.
#include "check.hpp"
#include "models/mixture/gaussian.hpp"

namespace jennrich::testing {
namespace {

TEST(an_expectation_step_shares_out_every_row) {
  const auto rows = random_array<double, 2>({30'001, 5}, 1);
  const Mixture mixture{Col<double>::Constant(3, 1 / 3.0), RowMat<double>::Identity(3, 5),
                        Col<double>::Ones(3)};
  const MixtureSums one = expectation({rows.view()}, mixture, {1}),
                    three = expectation({rows.view()}, mixture, {3});
  CHECK(std::abs(one.counts.sum() - 30'001) < 0.01 && one.shifts == three.shifts);
}

}  // namespace
}  // namespace jennrich::testing
