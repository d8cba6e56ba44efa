// Unbiased moments of distinct one-hot words x1, x2, x3 of a document, applied to dense blocks, so that
// nothing of words x words is formed. Results merge by addition.
#pragma once

#include "models/topics/corpus.hpp"
#include "moments/precision.hpp"

namespace jennrich {

/// A document of L >= 3 words has the weight min(L, cap), and shorter ones have none.
struct WordMomentOptions {
  double cap;
  Precision precision;
};

/// S Q S block, where Q sums x1 x2' and S is the diagonal matrix of `scales`.
Matrix<double> pair_product(const Corpus& corpus, WordMomentOptions options, VectorView<double> scales,
                            MatrixView<double> block, const Execution& execution);

/// Each document is taken with the probability `rate`.
struct Subsample {
  double rate;
  std::uint64_t seed;
};

/// With y = basis' x: the sums of 1, y1 and y1 (x) y2 (x) y3. The last is `cube - repeats_cube(basis,
/// repeats)`, whose second term costs the same for any number of documents, and so is left until the end.
struct WordTriples {
  double weight = 0;
  Vector<double> first;
  Tensor<double> cube;
  Matrix<double> repeats;
};

WordTriples word_triples(const Corpus& corpus, WordMomentOptions options, MatrixView<double> basis,
                         Subsample subsample, const Execution& execution);

/// The sum over words of basis[w] (x) basis[w] (x) repeats[w], with the last in each of its three positions.
Tensor<double> repeats_cube(MatrixView<double> basis, MatrixView<double> repeats, Precision precision,
                            const Execution& execution);

}  // namespace jennrich
