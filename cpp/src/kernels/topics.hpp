// Inference of one document's topics, with its proportions integrated out. Here i runs over its distinct
// words, and j over topics.
#pragma once

#include "kernels/elementary.hpp"
#include "kernels/words.hpp"

namespace jennrich::JENNRICH_VARIANT {

using Floats = Vec<float>;
constexpr int kFloats = kLanes<float>;

/// Calls body(width), with a constant for a narrow table, so that the loops over topics unroll.
template <class Body>
JENNRICH_INLINE void with_width(Index width, const Body& body) {
  if (width > kRowVectors * kFloats) return body(width);
  const Index n_vectors = (width + kFloats - 1) / kFloats;
  with_size<kRowVectors>(n_vectors, [&](auto vectors) { body(Size<vectors.value * kFloats>{}); });
}

/// totals[i] = the sum over j of term(i, j). The last is repeated to fill its group.
template <class Width, class Term>
JENNRICH_INLINE void sum_over_topics(Index size, Width width, float* totals, const Term& term) {
  constexpr int kGroup = 4;  // as many as `sum_each` adds up at once
  for (Index i = 0; i < size; i += kGroup) {
    Floats sums[kGroup] = {};
    for (Index j = 0; j < width; j += kFloats) {
      JENNRICH_UNROLL for (int r = 0; r < kGroup; ++r) sums[r] += term(least(i + r, size - 1), j);
    }
    store(totals + i, sum_each(sums));
  }
}

/// counts[j] = the sum over words of count * weight[j] * probability[j] / normaliser. Returns how many words
/// that moved between topics.
template <class Width>
JENNRICH_INLINE float update_counts(Width width, Document document, PaddedTopics topics,
                                    DocumentPosterior posterior) {
  constexpr Index kRun = 64;  // words whose rows stay in the first-level cache between their two uses
  WordTable<const float> table = topics.table;
  table.cols = width;

  float* per_weight = posterior.scratch;
  for (Index j = 0; j < width; j += kFloats) store(per_weight + j, Floats{});
  for (Index first = 0; first < document.size; first += kRun) {
    const Index size = least(kRun, document.size - first);
    const std::int32_t* words = document.words + first;
    float* normalisers = posterior.normalisers + first;
    sum_over_topics(size, width, normalisers, [&](Index i, Index j) {
      return load(posterior.weights + j) * load(table.data + words[i] * table.row_stride + j);
    });
    float ratios[kRun];
    for (Index i = 0; i < size; i += kFloats) {
      store(ratios + i, load(posterior.word_counts + first + i) / load(normalisers + i));
    }
    add_rows(words, ratios, size, table, per_weight);
  }

  Floats moved = {};
  for (Index j = 0; j < width; j += kFloats) {
    const Floats counts = load(posterior.weights + j) * load(per_weight + j);
    moved += greatest(counts - load(posterior.counts + j), Floats{});
    store(posterior.counts + j, counts);
  }
  return sum(moved);
}

/// A word must not vouch for its own topic. Its part in a count of n is about n / (2n + 1), which leaves
/// n^2 / (n + 1/2) to the others.
JENNRICH_INLINE Floats count_of_others(Floats counts) { return counts * (counts / (counts + 0.5f)); }

template <class Width>
void mean_field_in(Width width, Document document, PaddedTopics topics, int max_steps, float tol,
                   DocumentPosterior posterior) {
  for (Index j = 0; j < width; j += kFloats) {
    store(posterior.weights + j, load(topics.prior + j));
    store(posterior.counts + j, Floats{});
  }
  for (int step = 1;; ++step) {
    const float moved = update_counts(width, document, topics, posterior);
    // The weights stay those behind the counts, from which `assign_words` takes each word's own part.
    if (step >= max_steps || moved < tol) return;
    for (Index j = 0; j < width; j += kFloats) {
      store(posterior.weights + j, load(topics.prior + j) + count_of_others(load(posterior.counts + j)));
    }
  }
}

inline void mean_field(Document document, PaddedTopics topics, int max_steps, float tol,
                       DocumentPosterior posterior) {
  // The lanes after the last word count for nothing, and divide by one.
  store(posterior.word_counts + document.size, Floats{});
  store(posterior.normalisers + document.size, splat(1.0f));
  __builtin_memcpy(posterior.word_counts, document.counts, document.size * sizeof(float));
  with_width(topics.table.cols,
             [&](auto width) { mean_field_in(width, document, topics, max_steps, tol, posterior); });
}

template <class Width>
double assign_words_in(Width width, Document document, PaddedTopics topics, DocumentPosterior posterior,
                       float* sums) {
  constexpr Index kRun = 32;  // half of `update_counts`'s, since the rows of `sums` share the cache
  const Index stride = topics.table.row_stride;
  float* old_counts = posterior.scratch;
  for (Index j = 0; j < width; j += kFloats) {
    store(old_counts + j, load(posterior.counts + j));
    store(posterior.counts + j, Floats{});
    store(posterior.squares + j, Floats{});
  }

  double log_likelihood = 0;
  for (Index first = 0; first < document.size; first += kRun) {
    const Index size = least(kRun, document.size - first);
    const std::int32_t* words = document.words + first;
    const float* word_counts = posterior.word_counts + first;
    float* normalisers = posterior.normalisers + first;

    // One occurrence of word i put own[i] * probability * weight into each topic's count.
    float own[kRun];
    for (Index i = 0; i < size; i += kFloats) {
      store(own + i, least(load(word_counts + i), splat(1.0f)) / load(normalisers + i));
    }
    const auto joint = [&](Index i, Index j) __attribute__((always_inline)) {
      const Floats probability = load(topics.table.data + words[i] * stride + j);
      const Floats others = load(old_counts + j) - own[i] * probability * load(posterior.weights + j);
      return (greatest(others, Floats{}) + load(topics.prior + j)) * probability;
    };

    sum_over_topics(size, width, normalisers, [&](Index i, Index j) __attribute__((always_inline)) {
      if (sums) __builtin_prefetch(sums + words[i] * stride + j);
      return joint(i, j);
    });
    float* reciprocals = normalisers;
    for (Index i = 0; i < size; i += kFloats) {
      log_likelihood += sum(load(word_counts + i) * log_positive<float>(load(normalisers + i)));
      store(reciprocals + i, 1 / load(normalisers + i));
    }

    for (Index j = 0; j < width; j += kFloats) {
      Floats counts = load(posterior.counts + j);
      Floats squares = load(posterior.squares + j);
      for (Index i = 0; i < size; ++i) {
        const Floats responsibility = joint(i, j) * reciprocals[i];
        const Floats assigned = responsibility * word_counts[i];
        counts += assigned;
        squares += assigned * responsibility;
        if (sums) store(sums + words[i] * stride + j, load(sums + words[i] * stride + j) + assigned);
      }
      store(posterior.counts + j, counts);
      store(posterior.squares + j, squares);
    }
  }
  return log_likelihood;
}

inline double assign_words(Document document, PaddedTopics topics, DocumentPosterior posterior, float* sums) {
  double log_likelihood = 0;
  with_width(topics.table.cols,
             [&](auto width) { log_likelihood = assign_words_in(width, document, topics, posterior, sums); });
  return log_likelihood;
}

/// exp(digamma(x)) for x >= 1: its asymptotic series x - 1/2 + 1 / (24 x), shifted to be right at 1 too.
JENNRICH_INLINE Floats exp_digamma(Floats x) {
  constexpr float kShift = 7.7f;  // 24 - 1 / (exp(digamma(1)) - 1/2)
  return x - 0.5f + 1 / (24 * x - kShift);
}

// In the urn scheme, n words of a topic took a (digamma(a + n) - digamma(a)) draws from the prior. That is
// far from linear near zero, so the count is taken as binomial, and its chance of being zero is set apart.
inline void add_prior_draws(PaddedTopics topics, DocumentPosterior posterior, float* draws) {
  // Below the first, the binomial is as good as Poisson's law, and log(1 - p) only loses digits. The second
  // keeps that logarithm finite.
  constexpr float kLeastRate = 1e-3f;
  constexpr float kMostRate = 0.9999f;
  // Both keep an absent topic from dividing zero by zero. The first is far below any count that matters, and
  // the second is the rounding error of 1 - exp(x).
  constexpr float kNoCount = 1e-20f;
  constexpr float kNoChance = 1e-6f;

  for (Index j = 0; j < topics.table.cols; j += kFloats) {
    const Floats prior = load(topics.prior + j);
    const Floats count = load(posterior.counts + j);
    // n trials at a rate of p have the count n p, and the sum of squares n p^2.
    const Floats matched = load(posterior.squares + j) / (count + kNoCount);
    const Floats rate = greatest(least(matched, splat(kMostRate)), splat(kLeastRate));
    const Floats n_trials = count / rate;
    const Floats present = 1 - exp_negative<float>(n_trials * log_positive<float>(1 - rate));
    const Floats count_if_present = greatest(count / (present + kNoChance), splat(1.0f));
    // The first word of a topic is always a draw. These are the later ones, for each unit of prior.
    const Floats later = log_positive<float>(exp_digamma(prior + count_if_present) / exp_digamma(prior + 1));
    store(draws + j, load(draws + j) + present * (1 + prior * later));
  }
}

constexpr TopicKernels kTopicKernels{{gather_words<double>, scatter_words<double>},
                                     {gather_words<float>, scatter_words<float>},
                                     mean_field,
                                     assign_words,
                                     add_prior_draws};

}  // namespace jennrich::JENNRICH_VARIANT
