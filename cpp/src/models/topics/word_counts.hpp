// The first pass over a corpus.
#pragma once

#include "models/topics/corpus.hpp"

namespace jennrich {

struct WordCounts {
  Vector<double> by_word;
  Vector<double> by_document;
  /// How many stored counts are not whole numbers.
  Index n_fractional = 0;
};

WordCounts count_words(const Corpus& corpus);

}  // namespace jennrich
