// The C++ interface: the latency of single-row updates, and the time of each other call.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <jennrich/jennrich.hpp>
#include <random>

using namespace jennrich;

namespace {

template <class Call>
double microseconds(Call call) {
  const auto began = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - began).count();
}

Matrix<double> normal_matrix(Index rows, Index cols) {
  static std::mt19937 random;
  Matrix<double> result({rows, cols});
  std::generate_n(result.data(), result.size(), [] { return std::normal_distribution<double>()(random); });
  return result;
}

void single_rows(Index width) {
  constexpr Index kUpdates = 200'000, kDistinct = 1000;
  const Matrix<double> rows = normal_matrix(kDistinct, width);
  Moments moments(width);
  std::vector<double> times(kUpdates);
  double total = 0;
  for (Index n = 0; n < kUpdates; ++n) {
    const MatrixView<double> row(&rows(n % kDistinct, 0), {1, width});
    total += times[n] = microseconds([&] { moments.update(row, {}, {1}); });
  }
  std::sort(times.begin(), times.end());
  std::printf("| %td | %.2f | %.2f | %.2f | %.2f |\n", width, total / kUpdates, times[kUpdates / 2],
              times[kUpdates * 99 / 100], times[kUpdates * 999 / 1000]);
}

void calls(Index size, Index rank) {
  const auto report = [&](const char* name, auto call) {
    double best = microseconds(call);
    for (int repeat = 0; repeat < 9; ++repeat) best = std::min(best, microseconds(call));
    std::printf("| %s | %td | %td | %.1f |\n", name, size, rank, best);
  };
  const Matrix<double> factor = normal_matrix(size, rank), rows = normal_matrix(10'000, size);
  LowRank<double> terms{Vector<double>({rank}), {factor, factor, factor}};
  std::fill_n(terms.weights.data(), rank, 1.0);
  const Tensor<double> tensor = contract(terms);
  Moments moments(size);
  report("update, 10,000 rows", [&] { moments.update(rows.view()); });
  report("central3", [&] { moments.central3(); });
  report("whiten", [&, second = moments.central2()] { whiten(second.view(), rank); });
  report("contract", [&] { contract<double>(tensor.view(), {factor.view(), factor.view(), factor.view()}); });
  report("unfold", [&] { unfold(tensor.view(), 1); });
  report("khatri_rao", [&] { khatri_rao(factor.view(), factor.view()); });
  report("decompose", [&] { decompose(tensor.view(), rank); });
  report("decompose_symmetric", [&] { decompose_symmetric(tensor.view(), rank); });
  report("project", [&] { project(terms, tensor.view(), 0); });
}

}  // namespace

int main() {
  std::printf("%s kernels, microseconds\n\n| features | mean | median | 99%% | 99.9%% |\n",
              instruction_set());
  for (Index width : {4, 16, 64}) single_rows(width);
  std::printf("\n| call | size | rank | time |\n");
  calls(7, 2);
  calls(131, 17);
}
