// The library's matrix product beside Eigen's, on one thread, at the shapes that the library multiplies.
#include <Eigen/Core>
#include <cstdio>
#include <ctime>

#include "jennrich/execution.hpp"
#include "kernels/kernels.hpp"

using namespace jennrich;

namespace {

struct Case {
  const char* use;
  Index rows, depth, cols;
};

constexpr Case kCases[] = {
    {"Gram matrix of a factor", 5, 30, 5},
    {"Gram matrix of a factor", 20, 100, 20},
    {"Step of a factor", 30, 5, 5},
    {"Step of a factor", 100, 20, 20},
    {"Model on a block of fibres", 72, 4, 100},
    {"Model on a block of fibres", 72, 20, 100},
    {"MTTKRP on a block of fibres", 72, 100, 4},
    {"MTTKRP on a block of fibres", 72, 100, 20},
    {"Projection of a panel", 16, 64, 512},
    {"Lanczos overlap", 24, 20'000, 24},
    {"Lanczos update", 20'000, 24, 24},
    {"Mode times a vector", 10'000, 100, 1},
    {"Large and square", 600, 600, 600},
};

// The least processor time of one call, in nanoseconds.
template <class Call>
double nanoseconds(double multiply_adds, Call call) {
  const long repeats = 1 + static_cast<long>(2e7 / (multiply_adds + 500));
  double least = 1e300;
  for (int trial = 0; trial < 7; ++trial) {
    const std::clock_t began = std::clock();
    for (long i = 0; i < repeats; ++i) call();
    least = std::min(least, 1e9 * (std::clock() - began) / CLOCKS_PER_SEC / repeats);
  }
  return least;
}

template <class Matrix>
Strided<const double> strided(const Matrix& m) {
  return {m.data(), m.rows(), m.cols(), m.rowStride(), m.colStride()};
}

// Eigen's time over ours, for one layout of the operands.
template <int LeftOrder, int RightOrder>
double speed_over_eigen(const Case& shape) {
  using Left = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, LeftOrder>;
  using Right = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, RightOrder>;
  const Left a = Left::Random(shape.rows, shape.depth);
  const Right b = Right::Random(shape.depth, shape.cols);
  Eigen::MatrixXd c(shape.rows, shape.cols);
  const Strided<double> out{c.data(), c.rows(), c.cols(), 1, c.rows()};
  const double work = 1.0 * shape.rows * shape.depth * shape.cols;
  const double ours =
      nanoseconds(work, [&] { kernels<double>().multiply(strided(a), strided(b), out, 1, false); });
  return nanoseconds(work, [&] { c.noalias() = a * b; }) / ours;
}

}  // namespace

int main() {
  constexpr int kByColumns = Eigen::ColMajor, kByRows = Eigen::RowMajor;
  std::printf("Times Eigen's speed, on %s kernels\n\n", instruction_set());
  std::printf("| Use | Shape | A B | A' B | A B' | A' B' |\n| --- | --- | --- | --- | --- | --- |\n");
  for (const Case& shape : kCases) {
    std::printf("| %s | %td x %td x %td | %.2f | %.2f | %.2f | %.2f |\n", shape.use, shape.rows, shape.depth,
                shape.cols, speed_over_eigen<kByColumns, kByColumns>(shape),
                speed_over_eigen<kByRows, kByColumns>(shape), speed_over_eigen<kByColumns, kByRows>(shape),
                speed_over_eigen<kByRows, kByRows>(shape));
  }
}
