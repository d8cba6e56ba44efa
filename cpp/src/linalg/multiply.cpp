#include "linalg/multiply.hpp"

#include <numeric>

namespace jennrich {
namespace {

constexpr Index kWholeTiles = 48;

template <class T>
Strided<T> transposed(Strided<T> m) {
  return {m.data, m.cols, m.rows, m.col_stride, m.row_stride};
}

template <class T>
Strided<T> row_block(Strided<T> m, const Blocks& blocks, Index block) {
  return {m.data + blocks.begin(block) * m.row_stride, blocks.length(block), m.cols, m.row_stride, m.col_stride};
}

// A small result of a long sum: threads share the summed index.
void multiply_long(Team& team, Strided<const double> a, Strided<const double> b, Strided<double> c,
                   double scale, bool add) {
  const Blocks blocks = Blocks::of_work(a.cols, 1.0 * c.rows * c.cols, 256);
  PerWorker parts(team, [&] { return RowMat<double>(c.rows, c.cols); });
  team.for_each_ordered(
      blocks.count(),
      [&](Index block, int worker) {
        kernels<double>().multiply(transposed(row_block(transposed(a), blocks, block)), row_block(b, blocks, block),
                                   {parts[worker].data(), c.rows, c.cols, c.cols, 1}, scale, false);
      },
      [&](Index block, int worker) {
        const RowMat<double>& part = parts[worker];
        for (Index i = 0; i < c.rows; ++i) {
          for (Index j = 0; j < c.cols; ++j) {
            double& to = c.data[i * c.row_stride + j * c.col_stride];
            to = add || block > 0 ? to + part(i, j) : part(i, j);
          }
        }
      });
}

}  // namespace

template <>
void multiply_into(Team* team, const Operand<double>& left, const Operand<double>& right, const Strided<double>& result, Update update) {
  const double scale = update == Update::kSubtract ? -1 : 1;
  const bool add = update != Update::kAssign;
  if (!team || 1.0 * result.rows * result.cols * left.values.cols < 8e5) {
    return kernels<double>().multiply(left.values, right.values, result, scale, add);
  }
  Strided<const double> a = left.values, b = right.values;
  Strided<double> c = result;
  if (c.rows < c.cols) {
    a = transposed(right.values), b = transposed(left.values), c = transposed(c);
  }
  if (a.cols > 4 * c.rows && c.rows <= 1024) return multiply_long(*team, a, b, c, scale, add);
  const Blocks blocks = Blocks::of_work(c.rows, 1.0 * c.cols * a.cols, c.rows > 1024 ? 4 * kWholeTiles : kWholeTiles);
  team->for_each(blocks.count(), [&](Index block, int) {
    kernels<double>().multiply(row_block(a, blocks, block), b, row_block(c, blocks, block), scale, add);
  });
}

// With real and imaginary parts interleaved, a complex product is one real product whose right factor has
// two rows for each row b: b and ib.
template <>
void multiply_into(Team* team, const Operand<Complex>& left, const Operand<Complex>& right, const Strided<Complex>& c, Update update) {
  if (c.col_stride != 1 && c.cols > 1) {
    Operand<Complex> first = right, second = left;
    first.values = transposed(right.values), second.values = transposed(left.values);
    return multiply_into(team, first, second, transposed(c), update);
  }
  Strided<const Complex> a = left.values;
  const Strided<const Complex> b = right.values;
  RowMat<Complex> contiguous, doubled(2 * b.rows, b.cols);
  if (a.col_stride != 1) {
    contiguous = to_eigen(MatrixView<Complex>(a.data, {a.rows, a.cols}, {a.row_stride, a.col_stride}));
    a = {contiguous.data(), a.rows, a.cols, a.cols, 1};
  }
  const double turn = left.conjugated ? -1 : 1, flip = right.conjugated ? -1 : 1;
  for (Index k = 0; k < b.rows; ++k) {
    for (Index j = 0; j < b.cols; ++j) {
      const Complex value = b.data[k * b.row_stride + j * b.col_stride];
      doubled(2 * k, j) = {value.real(), flip * value.imag()};
      doubled(2 * k + 1, j) = {-turn * flip * value.imag(), turn * value.real()};
    }
  }
  const auto real = [](const Complex* data, Index rows, Index cols, Index stride) {
    return MatrixView<double>(reinterpret_cast<const double*>(data), {rows, 2 * cols}, {2 * stride, 1});
  };
  multiply_into<double>(team, real(a.data, a.rows, a.cols, a.row_stride),
                        real(doubled.data(), doubled.rows(), b.cols, b.cols),
                        {reinterpret_cast<double*>(c.data), c.rows, 2 * c.cols, 2 * c.row_stride, 1}, update);
}

Eigen::ArrayX<Index> descending_order(const Col<double>& values) {
  Eigen::ArrayX<Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return values[a] > values[b]; });
  return order;
}

}  // namespace jennrich
