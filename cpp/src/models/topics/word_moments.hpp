// Unbiased moments of the distinct words of a document, applied to dense blocks. Results merge by addition.
//
// A document of L >= 3 words has the weight min(L, cap), and shorter ones have none.
#pragma once

#include "models/topics/corpus.hpp"

namespace jennrich {

struct Census {
  Vector<double> word_counts;
  Vector<double> lengths;
  Index n_fractional = 0;
};

Census take_census(const Corpus& corpus);

struct Weighting {
  double cap;
  /// Whether to compute in double precision, at twice the cost.
  bool exact;
};

/// S Q S block, where Q sums x1 x2' and S is the diagonal matrix of `scales`.
Matrix<double> pair_product(const Corpus& corpus, const Weighting& weighting, VectorView<double> scales,
                            MatrixView<double> block, const Execution& execution);

/// With y = basis' x: the sums of 1, y1 and y1 (x) y2 (x) y3. The last is `cube - repeats_cube(basis,
/// repeats)`, whose second term costs the same for any number of documents, and so is left until the end.
struct Triples {
  double weight = 0;
  Vector<double> first;
  Tensor<double> cube;
  Matrix<double> repeats;
};

/// Over a random `share` of the documents.
Triples word_triples(const Corpus& corpus, const Weighting& weighting, MatrixView<double> basis, double share,
                     std::uint64_t seed, const Execution& execution);

/// The sum over words of basis[w] (x) basis[w] (x) repeats[w], with the last in each of its three positions.
Tensor<double> repeats_cube(MatrixView<double> basis, MatrixView<double> repeats, bool exact,
                            const Execution& execution);

}  // namespace jennrich
