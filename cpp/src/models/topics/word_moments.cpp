// For counts c of length L, the unbiased estimates are
//
//   pairs:    (c c' - diag c) / (L (L - 1)),
//   triples:  (c (x) c (x) c - the sum over words of c[w] e[w] (x) e[w] (x) (c - 2/3 e[w]),
//              with the last factor in each of its three positions) / (L (L - 1) (L - 2)).
#include "models/topics/word_moments.hpp"

#include <utility>

#include "models/topics/word_table.hpp"
#include "moments/packed_cube.hpp"
#include "moments/panel.hpp"
#include "runtime/random.hpp"

namespace jennrich {
namespace {

// Pairs leave out the documents that have no triple, so that both moments describe the same ones.
constexpr double kShortestDocument = 3;
// A word's row is gathered, and then read and written by the scatter.
constexpr double kRowsPerEntry = 3;

// A block as the kernels take it, with each row times its word's scale if there are any.
template <class T>
PaddedTable<T> padded_copy(Team& team, const Corpus& corpus, MatrixView<double> block,
                           VectorView<double> scales = {}) {
  require(block.shape[0] == corpus.n_words, "the block needs a row for each word");
  const Index width = block.shape[1];
  PaddedTable<T> padded(corpus.n_words, width);
  for_each_word(team, corpus.n_words, width, [&](Index word) {
    const double scale = scales.data ? scales(word) : 1;
    T* row = padded.row(word);
    for (Index j = 0; j < width; ++j) row[j] = T(scale * block(word, j));
  });
  return padded;
}

// One worker's part of Q block.
template <class T>
class PairSums {
 public:
  explicit PairSums(WordTable<const T> block)
      : block_(block), projected_(block.row_stride), sums_(block.rows, block.cols) {}

  void add(Document document, double length, double weight) {
    const T per_pair = T(weight / (length * (length - 1)));
    kernels_.gather(document, block_, projected_.data());
    for (Index j = 0; j < block_.row_stride; ++j) projected_[j] *= per_pair;
    kernels_.scatter(document, projected_.data(), per_pair, block_, sums_.data());
  }

  void drain_into(Matrix<double>& total) { sums_.drain_into(total); }

 private:
  const WordKernels<T>& kernels_ = word_kernels<T>();
  WordTable<const T> block_;
  Buffer<T> projected_;
  PaddedTable<T> sums_;
};

template <class T>
Matrix<double> pair_product_in(const Corpus& corpus, double cap, VectorView<double> scales,
                               MatrixView<double> block, const Execution& execution) {
  const Index width = block.shape[1];
  Team team(execution, 1.0 * sizeof(T) * block.size());
  const PaddedTable<T> scaled = padded_copy<T>(team, corpus, block, scales);

  Matrix<double> total(block.shape);
  for_each_document(
      team, corpus, PassCost{kRowsPerEntry, corpus.n_words}, [&] { return PairSums<T>(scaled.view()); },
      [&](PairSums<T>& sums, Index i) {
        const double length = length_of(corpus[i]);
        if (length >= kShortestDocument) sums.add(corpus[i], length, std::min(length, cap));
      },
      [&](PairSums<T>& sums) { sums.drain_into(total); });

  for_each_word(team, corpus.n_words, width, [&](Index word) {
    const double scale = scales(word);
    double* row = total.data() + word * width;
    for (Index j = 0; j < width; ++j) row[j] *= scale;
  });
  return total;
}

// `WordTriples` while they are being summed, with the cube packed.
struct PackedTriples {
  double weight = 0;
  Vector<double> first;
  PackedCube cube;
  Matrix<double> repeats;
};

// One worker's part of them. Projected documents wait in a panel until there are enough for the cube's
// kernel.
template <class T>
class TripleSums {
 public:
  explicit TripleSums(WordTable<const T> basis)
      : basis_(basis),
        capacity_(Panel<T>::capacity_for(basis.cols)),
        means_(basis.cols, capacity_),
        weights_(1, capacity_),
        weighted_(basis.cols, capacity_),
        projected_(basis.row_stride),
        first_(basis.cols),
        cube_(basis.cols),
        repeats_(basis.rows, basis.cols) {}

  void add(Document document, double length, double weight) {
    const double per_triple = weight / (length * (length - 1) * (length - 2));
    kernels_.gather(document, basis_, projected_.data());
    weight_ += weight;

    // The mean of the words is cubed, not their sum, which could overflow.
    for (Index j = 0; j < basis_.cols; ++j) {
      const double mean = projected_[j] * (1 / length);
      means_.feature(j)[n_waiting_] = T(mean);
      first_[j] += weight * mean;
      projected_[j] *= T(per_triple);
    }
    weights_.feature(0)[n_waiting_] = T(per_triple * length * length * length);
    kernels_.scatter(document, projected_.data(), T(2 * per_triple / 3), basis_, repeats_.data());

    ++n_waiting_;
    if (n_waiting_ == capacity_) cube_the_waiting();
  }

  void drain_into(PackedTriples& total) {
    cube_the_waiting();
    total.weight += std::exchange(weight_, 0);
    first_.drain_into(total.first.data());
    cube_.entries().drain_into(total.cube.entries().data());
    repeats_.drain_into(total.repeats);
  }

 private:
  void cube_the_waiting() {
    if (n_waiting_ == 0) return;
    means_.resize(n_waiting_);
    weights_.resize(n_waiting_);
    const PanelView<const T> weighted = without_first(weighted_.weigh(means_, weights_));
    cube_.add_triples<T>(means_.view(), weighted, means_.view());
    n_waiting_ = 0;
  }

  const WordKernels<T>& kernels_ = word_kernels<T>();
  WordTable<const T> basis_;
  Index capacity_;
  Index n_waiting_ = 0;
  Panel<T> means_;
  Panel<T> weights_;
  Panel<T> weighted_;
  Buffer<T> projected_;

  double weight_ = 0;
  Buffer<double> first_;
  PackedCube cube_;
  PaddedTable<T> repeats_;
};

// A packed cube has as many entries as width^2 / 6 rows of a table.
PassCost cost_of_triples(const Corpus& corpus, Index width, double rate) {
  // Its kernel works in registers, and so is taken to be four times as fast as one that fetches rows.
  const double rows_per_cube = 1.0 * width * width / 24;
  const double cubes_per_entry = 1.0 * corpus.n_documents / (corpus.n_entries() + 1);
  // Its entries are doubles, so they drain like twice as many floats.
  const Index rows_to_drain = corpus.n_words + width * width / 3;
  return {rate * (kRowsPerEntry + cubes_per_entry * rows_per_cube), rows_to_drain};
}

template <class T>
WordTriples word_triples_in(const Corpus& corpus, double cap, MatrixView<double> basis, Subsample subsample,
                            const Execution& execution) {
  const Index width = basis.shape[1];
  const double cube_bytes = sizeof(double) * PackedCube::entry_count(1.0 * width);
  Team team(execution, 1.0 * sizeof(T) * basis.size() + cube_bytes);
  const PaddedTable<T> padded = padded_copy<T>(team, corpus, basis);

  PackedTriples total{0, Vector<double>({width}), PackedCube(width), Matrix<double>(basis.shape)};
  for_each_document(
      team, corpus, cost_of_triples(corpus, width, subsample.rate),
      [&] { return TripleSums<T>(padded.view()); },
      [&](TripleSums<T>& sums, Index i) {
        if (Random(subsample.seed, corpus.position + i).uniform() > subsample.rate) return;
        const double length = length_of(corpus[i]);
        if (length >= kShortestDocument) sums.add(corpus[i], length, std::min(length, cap));
      },
      [&](TripleSums<T>& sums) { sums.drain_into(total); });
  return {total.weight, std::move(total.first), total.cube.dense(0, 1), std::move(total.repeats)};
}

template <class T>
Tensor<double> repeats_cube_in(MatrixView<double> basis, MatrixView<double> repeats,
                               const Execution& execution) {
  constexpr Index kPositions = 3;
  struct Sums {
    Panel<T> basis;
    Panel<T> repeats;
    PackedCube cube;
  };
  const Index n_words = basis.shape[0];
  const Index width = basis.shape[1];
  const Index capacity = Panel<T>::capacity_for(kPositions * width);
  const Buffer<double> origin(width);

  PackedCube total(width);
  const Index n_sums = total.entries().size();
  Team team(execution, 1.0 * sizeof(double) * n_sums);
  for_each_panel(
      team, n_words, capacity, 1.0 * kPositions * n_sums, n_sums,
      [&] { return Sums{Panel<T>(width, capacity), Panel<T>(width, capacity), PackedCube(width)}; },
      [&](Sums& sums, Index first, Index count) {
        sums.basis.load(basis, first, count, origin.data());
        sums.repeats.load(repeats, first, count, origin.data());
        const PanelView<const T> b = sums.basis.view();
        const PanelView<const T> r = sums.repeats.view();
        sums.cube.template add_triples<T>(r, b, b);
        sums.cube.template add_triples<T>(b, r, b);
        sums.cube.template add_triples<T>(b, b, r);
      },
      [&](Sums& sums) { sums.cube.entries().drain_into(total.entries().data()); });
  return total.dense(0, 1);
}

}  // namespace

Matrix<double> pair_product(const Corpus& corpus, WordMomentOptions options, VectorView<double> scales,
                            MatrixView<double> block, const Execution& execution) {
  require(scales.shape[0] == corpus.n_words, "each word needs a scale");
  const auto pass =
      options.precision == Precision::kDouble ? pair_product_in<double> : pair_product_in<float>;
  return pass(corpus, options.cap, scales, block, execution);
}

WordTriples word_triples(const Corpus& corpus, WordMomentOptions options, MatrixView<double> basis,
                         Subsample subsample, const Execution& execution) {
  const auto pass =
      options.precision == Precision::kDouble ? word_triples_in<double> : word_triples_in<float>;
  return pass(corpus, options.cap, basis, subsample, execution);
}

Tensor<double> repeats_cube(MatrixView<double> basis, MatrixView<double> repeats, Precision precision,
                            const Execution& execution) {
  require(basis.shape == repeats.shape, "the basis and the repeats must have one shape");
  const auto pass = precision == Precision::kDouble ? repeats_cube_in<double> : repeats_cube_in<float>;
  return pass(basis, repeats, execution);
}

}  // namespace jennrich
