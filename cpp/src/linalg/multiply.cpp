#include "linalg/multiply.hpp"

#include <numeric>

#include "runtime/reduce.hpp"

namespace jennrich {
namespace {

// Multiples of the kernels' tiles on every instruction set, across the result and along the sum.
constexpr Index kWholeTiles = 48;
constexpr Index kWholeDepths = 256;
// A result of up to this many rows is cheap for each thread to have a copy of.
constexpr Index kShortResult = 1024;
// A sum this many times longer than the result has rows divides among threads better than the rows do.
constexpr Index kLongSum = 4;
// With fewer columns than this, each value read is used too seldom to hide the reading.
constexpr Index kThinResult = 8;
// In multiply-adds. A smaller product repays neither a thread nor a look at the clock.
constexpr double kSmallProduct = 8e5;
// A larger one would keep a caller who cancels waiting, on the slowest kernels.
constexpr double kLongProduct = 4e8;
// So would the page faults of a new result that is spread over more bytes than this.
constexpr double kWideResult = 2.5e8;

template <class T>
Strided<T> transposed(Strided<T> m) {
  return {m.data, m.cols, m.rows, m.col_stride, m.row_stride};
}

template <class T>
Strided<T> row_block(Strided<T> m, const Blocks& blocks, Index block) {
  return {m.data + blocks.begin(block) * m.row_stride, blocks.length(block), m.cols, m.row_stride,
          m.col_stride};
}

template <class T>
Strided<T> column_block(Strided<T> m, const Blocks& blocks, Index block) {
  return transposed(row_block(transposed(m), blocks, block));
}

enum class Cut { kNone, kRows, kColumns, kDepth };

// Which index to halve, so that a product comes in pieces short enough to lie between two checkpoints.
template <class T>
Cut cut_for(Strided<T> c, Index depth) {
  const auto is_spread = [](Index count, Index stride) {
    return count > 2 * kWholeTiles && 1.0 * sizeof(T) * count * stride > kWideResult;
  };
  if (is_spread(c.rows, c.row_stride)) return Cut::kRows;
  if (is_spread(c.cols, c.col_stride)) return Cut::kColumns;
  if (1.0 * c.rows * c.cols * depth <= kLongProduct) return Cut::kNone;
  if (depth > std::max(c.rows, c.cols)) return Cut::kDepth;
  return c.rows >= c.cols ? Cut::kRows : Cut::kColumns;
}

// On this thread, with checkpoints.
template <class T>
void multiply_here(Strided<const T> a, Strided<const T> b, Strided<T> c, T scale, bool add) {
  const Cut cut = cut_for(c, a.cols);
  if (cut == Cut::kNone) {
    checkpoint();
    return kernels<T>().multiply(a, b, c, scale, add);
  }
  const Index length = cut == Cut::kRows ? c.rows : cut == Cut::kColumns ? c.cols : a.cols;
  const Blocks halves{length, round_up(ceil_div(length, 2), kWholeTiles)};
  for (Index half = 0; half < 2; ++half) {
    if (cut == Cut::kRows) {
      multiply_here(row_block(a, halves, half), b, row_block(c, halves, half), scale, add);
    } else if (cut == Cut::kColumns) {
      multiply_here(a, column_block(b, halves, half), column_block(c, halves, half), scale, add);
    } else {
      multiply_here(column_block(a, halves, half), row_block(b, halves, half), c, scale, add || half > 0);
    }
  }
}

// A small result of a long sum: threads share the summed index.
template <class T>
void multiply_long(Team& team, Strided<const T> a, Strided<const T> b, Strided<T> c, T scale, bool add) {
  const Blocks blocks = Blocks::of_work(a.cols, 1.0 * c.rows * c.cols, kWholeDepths);
  reduce(
      team, blocks, blocks.size, [&] { return RowMat<T>(c.rows, c.cols); },
      [&](RowMat<T>& part, Index first, Index) {
        const Index block = first / blocks.size;
        multiply_here<T>(column_block(a, blocks, block), row_block(b, blocks, block),
                         {part.data(), c.rows, c.cols, c.cols, 1}, scale, false);
      },
      [&](const RowMat<T>& part) {
        for (Index i = 0; i < c.rows; ++i) {
          for (Index j = 0; j < c.cols; ++j) {
            T& to = c.data[i * c.row_stride + j * c.col_stride];
            to = add ? to + part(i, j) : part(i, j);
          }
        }
        add = true;
      });
}

// How many rows of the result a thread takes at least.
template <class T>
Index rows_per_task(Strided<const T> a, Strided<T> c) {
  if (c.rows <= kShortResult) return kWholeTiles;
  // A thin product is bound by reading `a`, which takes long runs of memory.
  const bool reads_down_columns = a.col_stride != 1 && c.cols < kThinResult;
  return kWholeTiles * (reads_down_columns ? 32 : 4);
}

template <class T>
void multiply_large(Team& team, Strided<const T> a, Strided<const T> b, Strided<T> c, T scale, bool add) {
  if (c.rows < c.cols) return multiply_large(team, transposed(b), transposed(a), transposed(c), scale, add);
  if (a.cols > kLongSum * c.rows && c.rows <= kShortResult) return multiply_long(team, a, b, c, scale, add);
  const Blocks blocks = Blocks::of_work(c.rows, 1.0 * c.cols * a.cols, rows_per_task(a, c));
  team.for_each(blocks.count(), [&](Index block, int) {
    multiply_here(row_block(a, blocks, block), b, row_block(c, blocks, block), scale, add);
  });
}

// Contiguous complex rows, as real ones with the parts interleaved.
MatrixView<double> interleaved(const Complex* data, Index rows, Index cols, Index stride) {
  return {reinterpret_cast<const double*>(data), {rows, 2 * cols}, {2 * stride, 1}};
}

Strided<double> interleaved(Strided<Complex> c) {
  return {reinterpret_cast<double*>(c.data), c.rows, 2 * c.cols, 2 * c.row_stride, 1};
}

RowMat<Complex> copy_of(const Operand<Complex>& m, bool conjugated) {
  const Strided<const Complex>& v = m.values;
  return RowMat<Complex>::NullaryExpr(v.rows, v.cols, [&](Index i, Index j) {
    const Complex value = v.data[i * v.row_stride + j * v.col_stride];
    return conjugated ? std::conj(value) : value;
  });
}

template <class Value>
void update_each(const Strided<Complex>& c, Update update, Value value) {
  for (Index i = 0; i < c.rows; ++i) {
    for (Index j = 0; j < c.cols; ++j) {
      Complex& to = c.data[i * c.row_stride + j * c.col_stride];
      to = update == Update::kAssign ? value(i, j)
           : update == Update::kAdd  ? to + value(i, j)
                                     : to - value(i, j);
    }
  }
}

// `left` is contiguous along its rows. One real product, whose right factor has two rows for each row b: b
// and ib.
void multiply_wide_left(Team* team, const Operand<Complex>& left, const Operand<Complex>& right,
                        const Strided<Complex>& c, Update update) {
  const Strided<const Complex>& a = left.values;
  const RowMat<Complex> b = copy_of(right, right.conjugated);
  RowMat<Complex> doubled(2 * b.rows(), b.cols());
  for (Index k = 0; k < b.rows(); ++k) {
    doubled.row(2 * k) = b.row(k);
    doubled.row(2 * k + 1) = b.row(k) * Complex(0, left.conjugated ? -1 : 1);
  }
  const auto real_product = [&](Strided<Complex> to, Update how) {
    multiply_into<double>(team, interleaved(a.data, a.rows, a.cols, a.row_stride),
                          interleaved(doubled.data(), doubled.rows(), b.cols(), b.cols()), interleaved(to),
                          how);
  };
  if (c.col_stride == 1 || c.cols == 1) return real_product(c, update);
  RowMat<Complex> result(c.rows, c.cols);
  real_product({result.data(), c.rows, c.cols, c.cols, 1}, Update::kAssign);
  update_each(c, update, [&](Index i, Index j) { return result(i, j); });
}

// `right` is contiguous along its rows. One real product gives Re(a) b above Im(a) b.
void multiply_wide_right(Team* team, const Operand<Complex>& left, const Operand<Complex>& right,
                         const Strided<Complex>& c, Update update) {
  const Strided<const Complex>& b = right.values;
  const RowMat<Complex> a = copy_of(left, left.conjugated != right.conjugated);
  RowMat<double> parts(2 * a.rows(), a.cols());
  parts.topRows(a.rows()) = a.real();
  parts.bottomRows(a.rows()) = a.imag();
  RowMat<Complex> halves(2 * c.rows, c.cols);
  multiply_into<double>(team, parts, interleaved(b.data, b.rows, b.cols, b.row_stride),
                        interleaved({halves.data(), 2 * c.rows, c.cols, c.cols, 1}), Update::kAssign);
  const double sign = right.conjugated ? -1 : 1;
  update_each(c, update, [&](Index i, Index j) {
    const Complex upper = halves(i, j), lower = halves(c.rows + i, j);
    return Complex(upper.real() - lower.imag(), sign * (upper.imag() + lower.real()));
  });
}

Operand<Complex> transposed(Operand<Complex> m) {
  m.values = transposed(m.values);
  return m;
}

// The larger factor is read where it lies, and only the smaller one is rearranged.
void multiply_complex(Team* team, const Operand<Complex>& left, const Operand<Complex>& right,
                      const Strided<Complex>& c, Update update) {
  if (c.rows < c.cols)
    return multiply_complex(team, transposed(right), transposed(left), transposed(c), update);
  if (left.values.col_stride == 1) return multiply_wide_left(team, left, right, c, update);
  if (left.values.row_stride == 1)
    return multiply_wide_right(team, transposed(right), transposed(left), transposed(c), update);
  const RowMat<Complex> contiguous = copy_of(left, left.conjugated);
  multiply_wide_left(team, contiguous, right, c, update);
}

}  // namespace

template <class T>
void multiply_into(Team* team, const Operand<T>& left, const Operand<T>& right, const Strided<T>& c,
                   Update update) {
  if constexpr (kIsComplex<T>) {
    multiply_complex(team, left, right, c, update);
  } else {
    const T scale = update == Update::kSubtract ? -1 : 1;
    const bool add = update != Update::kAssign;
    if (1.0 * c.rows * c.cols * left.values.cols < kSmallProduct)
      return kernels<T>().multiply(left.values, right.values, c, scale, add);
    if (!team) return multiply_here(left.values, right.values, c, scale, add);
    multiply_large(*team, left.values, right.values, c, scale, add);
  }
}

#define JENNRICH_INSTANTIATE(T) \
  template void multiply_into(Team*, const Operand<T>&, const Operand<T>&, const Strided<T>&, Update);
JENNRICH_INSTANTIATE(float)
JENNRICH_INSTANTIATE(double)
JENNRICH_INSTANTIATE(Complex)

Eigen::ArrayX<Index> descending_order(const Col<double>& values) {
  Eigen::ArrayX<Index> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return values[a] > values[b]; });
  return order;
}

}  // namespace jennrich
