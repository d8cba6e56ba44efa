#include "models/topics/word_moments.hpp"

#include "moments/packed_cube.hpp"
#include "moments/panel.hpp"
#include "runtime/random.hpp"

namespace jennrich {
namespace {

// A block as the kernels take it, with each row times its word's scale if there are any.
template <class T>
struct PaddedBlock {
  Index width, stride;
  Buffer<T> values;

  PaddedBlock(Team& team, const Corpus& corpus, MatrixView<double> block, VectorView<double> scales = {})
      : width(block.shape[1]), stride(round_up(width, kPadding)), values(corpus.n_words * stride) {
    require(block.shape[0] == corpus.n_words, "the block needs a row for each word");
    for_each_word(team, corpus.n_words, width, [&](Index word) {
      const double scale = scales.data ? scales(word) : 1;
      for (Index j = 0; j < width; ++j) values[word * stride + j] = T(scale * block(word, j));
    });
  }

  WordTable<const T> table() const { return {values.data(), width, stride}; }
};

template <class T>
Matrix<double> pair_product_in(const Corpus& corpus, double cap, VectorView<double> scales,
                               MatrixView<double> block, const Execution& execution) {
  Team team(execution, 1.0 * sizeof(T) * block.size());
  const PaddedBlock<T> padded(team, corpus, block, scales);
  const Kernels<T>& kernel = kernels<T>();
  Matrix<double> total(block.shape);
  for_each_document(
      team, corpus, 3, corpus.n_words,
      [&] { return std::pair(Buffer<T>(padded.values.size()), Buffer<T>(padded.stride)); },
      [&](auto& state, Index i) {
        auto& [sums, y] = state;
        const double length = length_of(corpus[i]);
        if (length < 3) return;
        const T weight = T(std::min(length, cap) / (length * (length - 1)));
        kernel.sum_rows(corpus[i], padded.table(), y.data());
        for (Index j = 0; j < padded.stride; ++j) y[j] *= weight;
        kernel.spread(corpus[i], y.data(), weight, padded.table(), sums.data());
      },
      [&](auto& state) { drain_table(state.first, total); });
  for_each_word(team, corpus.n_words, padded.width, [&](Index word) {
    const double scale = scales(word);
    for (Index j = 0; j < padded.width; ++j) total.data()[word * padded.width + j] *= scale;
  });
  return total;
}

// Projected documents wait in a panel until there are enough for the third-moment kernel.
template <class T>
struct TripleSums {
  Panel<T> rows, weights, weighted;
  Index waiting = 0;
  Buffer<T> y, repeats;
  Buffer<double> low_orders;
  PackedCube cube;

  TripleSums(const PaddedBlock<T>& basis, Index capacity)
      : rows(basis.width, capacity),
        weights(1, capacity),
        weighted(basis.width, capacity),
        y(basis.stride),
        repeats(basis.values.size()),
        low_orders(basis.width + 1),
        cube(basis.width) {}

  void flush() {
    if (waiting == 0) return;
    rows.resize(waiting);
    weights.resize(std::exchange(waiting, 0));
    cube.template add_triples<T>(rows.view(), without_first(weighted.weigh(rows, weights)), rows.view());
  }
};

template <class T>
Triples word_triples_in(const Corpus& corpus, double cap, MatrixView<double> basis, double share,
                        std::uint64_t seed, const Execution& execution) {
  const Index width = basis.shape[1], capacity = Panel<T>::capacity_for(width);
  Team team(execution, 1.0 * sizeof(T) * basis.size() + 8 * PackedCube::entry_count(1.0 * width));
  const PaddedBlock<T> padded(team, corpus, basis);
  const Kernels<T>& kernel = kernels<T>();
  Buffer<double> low_orders(width + 1);
  PackedCube cube(width);
  Matrix<double> repeats(basis.shape);
  const double cubes_per_entry = 1.0 * corpus.n_documents / (corpus.n_entries() + 1);
  for_each_document(
      team, corpus, share * (3 + cubes_per_entry * width * width / 24), corpus.n_words + width * width / 3,
      [&] { return TripleSums<T>(padded, capacity); },
      [&](TripleSums<T>& sums, Index i) {
        if (Random(seed, corpus.position + i).uniform() > share) return;
        const double length = length_of(corpus[i]), weight = std::min(length, cap);
        if (length < 3) return;
        const double per_triple = weight / (length * (length - 1) * (length - 2));
        kernel.sum_rows(corpus[i], padded.table(), sums.y.data());
        // The mean of y is cubed, not its sum, which could overflow.
        for (Index j = 0; j < width; ++j) {
          const double mean = sums.y[j] * (1 / length);
          sums.rows.feature(j)[sums.waiting] = T(mean);
          sums.low_orders[j] += weight * mean;
          sums.y[j] *= T(per_triple);
        }
        sums.low_orders[width] += weight;
        sums.weights.feature(0)[sums.waiting] = T(per_triple * length * length * length);
        kernel.spread(corpus[i], sums.y.data(), T(2 * per_triple / 3), padded.table(), sums.repeats.data());
        if (++sums.waiting == capacity) sums.flush();
      },
      [&](TripleSums<T>& sums) {
        sums.flush();
        sums.low_orders.drain_into(low_orders.data());
        sums.cube.entries().drain_into(cube.entries().data());
        drain_table(sums.repeats, repeats);
      });
  Vector<double> first({width});
  std::copy_n(low_orders.data(), width, first.data());
  return {low_orders[width], std::move(first), cube.dense(0, 1), std::move(repeats)};
}

template <class T>
Tensor<double> repeats_cube_in(MatrixView<double> basis, MatrixView<double> repeats,
                               const Execution& execution) {
  const Index width = basis.shape[1], capacity = Panel<T>::capacity_for(3 * width);
  const Buffer<double> origin(width);
  PackedCube total(width);
  Team team(execution, 8.0 * total.entries().size());
  for_each_panel(
      team, basis.shape[0], capacity, 3.0 * total.entries().size(), total.entries().size(),
      [&] { return std::tuple(Panel<T>(width, capacity), Panel<T>(width, capacity), PackedCube(width)); },
      [&](auto& state, Index first, Index count) {
        auto& [twice, once, cube] = state;
        twice.load(basis, first, count, origin.data());
        once.load(repeats, first, count, origin.data());
        const auto a = twice.view(), b = once.view();
        cube.template add_triples<T>(b, a, a);
        cube.template add_triples<T>(a, b, a);
        cube.template add_triples<T>(a, a, b);
      },
      [&](auto& state) { std::get<2>(state).entries().drain_into(total.entries().data()); });
  return total.dense(0, 1);
}

}  // namespace

Census take_census(const Corpus& corpus) {
  require_memory(64.0 * corpus.n_words, "a topic model of this many words");
  Census census{Vector<double>({corpus.n_words}), Vector<double>({corpus.n_documents})};
  const Index stretch =
      Blocks::of_work(corpus.n_documents, 1.0 * corpus.n_entries() / (corpus.n_documents + 1)).size;
  for (Index i = 0; i < corpus.n_documents; ++i) {
    if (i % stretch == 0) checkpoint();
    const Document document = corpus[i];
    for (Index n = 0; n < document.size; ++n) {
      const float count = document.counts[n];
      census.word_counts.data()[document.words[n]] += count;
      census.n_fractional += count != static_cast<float>(static_cast<std::int64_t>(count));
    }
    census.lengths(i) = length_of(document);
  }
  return census;
}

Matrix<double> pair_product(const Corpus& corpus, const Weighting& weighting, VectorView<double> scales,
                            MatrixView<double> block, const Execution& execution) {
  require(scales.shape[0] == corpus.n_words, "each word needs a scale");
  return (weighting.exact ? pair_product_in<double> : pair_product_in<float>)(corpus, weighting.cap, scales,
                                                                              block, execution);
}

Triples word_triples(const Corpus& corpus, const Weighting& weighting, MatrixView<double> basis, double share,
                     std::uint64_t seed, const Execution& execution) {
  return (weighting.exact ? word_triples_in<double> : word_triples_in<float>)(corpus, weighting.cap, basis,
                                                                              share, seed, execution);
}

Tensor<double> repeats_cube(MatrixView<double> basis, MatrixView<double> repeats, bool exact,
                            const Execution& execution) {
  require(basis.shape == repeats.shape, "the basis and the repeats must have one shape");
  return (exact ? repeats_cube_in<double> : repeats_cube_in<float>)(basis, repeats, execution);
}

}  // namespace jennrich
