#include "moments/cross_cube.hpp"

#include "runtime/checkpoint.hpp"

namespace jennrich {
namespace {

// About the entries between two checkpoints: a millisecond's work for a panel. A smaller cube has none.
constexpr Index kSlabEntries = 1 << 15;
// A multiple of the fibres in the kernel's tile.
constexpr Index kWholeTiles = 4;

/// Reaches a checkpoint once a slab, however short the runs that it is told of.
class Pacer {
 public:
  void count(Index n_entries) {
    since_checkpoint_ += n_entries;
    if (since_checkpoint_ < kSlabEntries) return;
    since_checkpoint_ = 0;
    checkpoint();
  }

 private:
  Index since_checkpoint_ = 0;
};

// Each product of two features is used once for each feature of the inner view, so that one is the widest.
int last_widest(const CrossCube::Shape& widths) {
  int widest = 0;
  for (int view = 1; view < 3; ++view) {
    if (widths[view] >= widths[widest]) widest = view;
  }
  return widest;
}

}  // namespace

CrossCube::CrossCube(const Shape& widths)
    : widths_(widths),
      first_feature_{0, widths[0], widths[0] + widths[1]},
      inner_(last_widest(widths)),
      entries_(static_cast<Index>(entry_count(widths))) {
  const int outer = inner_ == 0 ? 1 : 0;
  const int middle = inner_ == 2 ? 1 : 2;
  strides_[inner_] = 1;
  strides_[middle] = widths[inner_] + 1;
  strides_[outer] = strides_[middle] * (widths[middle] + 1);

  const auto feature = [&](int view, Index index) {
    return static_cast<std::int32_t>(index == 0 ? 0 : first_feature_[view] + index);
  };
  fibres_.reserve(entries_.size() / strides_[middle]);
  for (Index i = 0; i <= widths[outer]; ++i) {
    for (Index j = 0; j <= widths[middle]; ++j) fibres_.push_back({feature(outer, i), feature(middle, j)});
  }
}

double CrossCube::first_sum(Index feature) const {
  int view = 2;
  while (feature < first_feature_[view]) --view;
  return entries_[(feature - first_feature_[view] + 1) * strides_[view]];
}

void CrossCube::add_rows(const Panel<double>& rows, const Panel<double>& weights, Panel<double>& scratch) {
  // The inner view needs its constant beside it, and takes the weights on its way there.
  const Index width = widths_[inner_], length = rows.length();
  std::copy_n(weights.feature(0), length, scratch.feature(-1));
  kernels<double>().weigh({rows.feature(first_feature_[inner_]), width, length, rows.stride()},
                          weights.feature(0), scratch.feature(0));
  const PanelView<const double> inner{scratch.feature(-1), width + 1, length, scratch.stride()};

  const Blocks slabs{static_cast<Index>(fibres_.size()),
                     round_up(ceil_div(kSlabEntries, inner.features), kWholeTiles)};
  for (Index slab = 0; slab < slabs.count(); ++slab) {
    if (slab > 0) checkpoint();
    const Index first = slabs.begin(slab);
    kernels<double>().add_listed_triples(rows.with_ones(), &fibres_[first], slabs.length(slab), inner,
                                         &entries_[first * inner.features]);
  }
}

void CrossCube::shift(const double* shift) {
  // The sums are linear in each view, so one axis at a time gains multiples of its constant's slice.
  Pacer pacer;
  for (int view = 0; view < 3; ++view) {
    const Index stride = strides_[view];
    for (Index first = 0; first < entries_.size(); first += stride * (widths_[view] + 1)) {
      const double* constant = &entries_[first];
      for (Index f = 0; f < widths_[view]; ++f) {
        const double step = shift[first_feature_[view] + f];
        double* slice = &entries_[first + (f + 1) * stride];
        for (Index at = 0; at < stride; ++at) slice[at] += step * constant[at];
        pacer.count(stride);
      }
    }
  }
}

Tensor<double> CrossCube::third_sums(double scale) const {
  require_memory(1.0 * sizeof(double) * widths_[0] * widths_[1] * widths_[2], "the dense third moment");
  const TensorView<double> sums(&entries_[strides_[0] + strides_[1] + strides_[2]], widths_, strides_);
  Tensor<double> result(widths_);
  Pacer pacer;
  for (Index i = 0; i < widths_[0]; ++i) {
    for (Index j = 0; j < widths_[1]; ++j) {
      double* fibre = &result(i, j, 0);
      for (Index l = 0; l < widths_[2]; ++l) fibre[l] = scale * sums(i, j, l);
      pacer.count(widths_[2]);
    }
  }
  return result;
}

Matrix<double> CrossCube::second_sums(int a, int b, double scale) const {
  const MatrixView<double> sums(&entries_[strides_[a] + strides_[b]], {widths_[a], widths_[b]},
                                {strides_[a], strides_[b]});
  Matrix<double> result(sums.shape);
  for (Index i = 0; i < widths_[a]; ++i) {
    for (Index j = 0; j < widths_[b]; ++j) result(i, j) = scale * sums(i, j);
  }
  return result;
}

}  // namespace jennrich
