#include "models/topics/word_counts.hpp"

#include "runtime/machine.hpp"

namespace jennrich {

WordCounts count_words(const Corpus& corpus) {
  // Even one topic takes several vectors of this length, so an absurd width is refused before the first.
  constexpr double kBytesPerWord = 8 * sizeof(double);
  require_memory(kBytesPerWord * corpus.n_words, "a topic model of this many words");

  WordCounts sums{Vector<double>({corpus.n_words}), Vector<double>({corpus.n_documents})};
  double* by_word = sums.by_word.data();
  visit_documents(corpus, 0, corpus.n_documents, [&](Index i) {
    const Document document = corpus[i];
    for (Index n = 0; n < document.size; ++n) {
      const float count = document.counts[n];
      by_word[document.words[n]] += count;
      sums.n_fractional += !is_whole(count);
    }
    sums.by_document(i) = length_of(document);
  });
  return sums;
}

}  // namespace jennrich
