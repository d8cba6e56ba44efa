// Inference of one document's topics, with its shares integrated out.
#pragma once

#include "kernels/elementary.hpp"
#include "kernels/words.hpp"

namespace jennrich::JENNRICH_VARIANT {

using Floats = Vec<float>;
constexpr int kFloats = kLanes<float>;

/// Calls body(width), with a constant for a narrow table, so that the loops over topics unroll.
template <class Body>
JENNRICH_INLINE void with_width(Index width, const Body& body) {
  constexpr int kMost = 8;
  if (width > kMost * kFloats) return body(width);
  with_size<kMost>((width + kFloats - 1) / kFloats,
                   [&](auto vectors) { body(Size<vectors.value * kFloats>{}); });
}

/// totals[i] = the sum over j of term(i, j), up to a multiple of four.
template <class Width, class Term>
JENNRICH_INLINE void sum_over_topics(Index size, Width width, float* totals, const Term& term) {
  for (Index i = 0; i < size; i += 4) {
    Floats sums[4] = {};
    for (Index j = 0; j < width; j += kFloats) {
      JENNRICH_UNROLL for (int r = 0; r < 4; ++r) sums[r] += term(least(i + r, size - 1), j);
    }
    store(totals + i, sum_each(sums));
  }
}

template <class Width>
void settle_in(Width width, Document document, TopicModel model, int max_steps, float tol, Belief belief) {
  constexpr Index kRun = 64;  // words whose rows stay in the first-level cache between their two uses
  const WordTable<const float> table{model.table.data, width, model.table.stride};
  for (Index j = 0; j < width; j += kFloats) {
    store(belief.weights + j, load(model.prior + j));
    store(belief.counts + j, Floats{});
  }
  for (int step = 1;; ++step) {
    for (Index j = 0; j < width; j += kFloats) store(belief.scratch + j, Floats{});
    for (Index first = 0; first < document.size; first += kRun) {
      const Index size = least(kRun, document.size - first);
      const std::int32_t* words = document.words + first;
      sum_over_topics(size, width, belief.totals + first, [&](Index i, Index j) {
        return load(belief.weights + j) * load(table.data + words[i] * table.stride + j);
      });
      float ratios[kRun];
      for (Index i = 0; i < size; i += kFloats) {
        store(ratios + i, load(belief.word_counts + first + i) / load(belief.totals + first + i));
      }
      add_rows(words, ratios, size, table, belief.scratch);
    }
    Floats moved = {};
    for (Index j = 0; j < width; j += kFloats) {
      const Floats counts = load(belief.weights + j) * load(belief.scratch + j);
      moved += greatest(counts - load(belief.counts + j), Floats{});
      store(belief.counts + j, counts);
    }
    if (step >= max_steps || sum(moved) < tol) return;
    // A word must not vouch for its own topic. Its part in a count of n is about n / (2n + 1).
    for (Index j = 0; j < width; j += kFloats) {
      const Floats counts = load(belief.counts + j);
      store(belief.weights + j, load(model.prior + j) + counts * (counts / (counts + 0.5f)));
    }
  }
}

inline void settle(Document document, TopicModel model, int max_steps, float tol, Belief belief) {
  store(belief.word_counts + document.size, Floats{});
  store(belief.totals + document.size, splat(1.0f));
  __builtin_memcpy(belief.word_counts, document.counts, document.size * sizeof(float));
  with_width(model.table.width,
             [&](auto width) { settle_in(width, document, model, max_steps, tol, belief); });
}

template <class Width>
double assign_in(Width width, Document document, TopicModel model, Belief belief, float* sums) {
  constexpr Index kRun = 2 * kPadding;
  const Index stride = model.table.stride;
  for (Index j = 0; j < width; j += kFloats) {
    store(belief.scratch + j, load(belief.counts + j));
    store(belief.counts + j, Floats{});
    store(belief.squares + j, Floats{});
  }
  double log_likelihood = 0;
  for (Index first = 0; first < document.size; first += kRun) {
    const Index size = least(kRun, document.size - first);
    const std::int32_t* words = document.words + first;
    const float* counts = belief.word_counts + first;
    float *totals = belief.totals + first, own[kRun];
    for (Index i = 0; i < size; i += kFloats)
      store(own + i, least(load(counts + i), splat(1.0f)) / load(totals + i));
    const auto odds = [&](Index i, Index j) __attribute__((always_inline)) {
      const Floats probability = load(model.table.data + words[i] * stride + j);
      const Floats others = load(belief.scratch + j) - own[i] * probability * load(belief.weights + j);
      return (greatest(others, Floats{}) + load(model.prior + j)) * probability;
    };
    sum_over_topics(size, width, totals, [&](Index i, Index j) __attribute__((always_inline)) {
      if (sums) __builtin_prefetch(sums + words[i] * stride + j);
      return odds(i, j);
    });
    for (Index i = 0; i < size; i += kFloats) {
      log_likelihood += sum(load(counts + i) * log_positive<float>(load(totals + i)));
      store(totals + i, 1 / load(totals + i));
    }
    for (Index j = 0; j < width; j += kFloats) {
      Floats expected = load(belief.counts + j), squares = load(belief.squares + j);
      for (Index i = 0; i < size; ++i) {
        const Floats share = odds(i, j) * totals[i], assigned = share * counts[i];
        expected += assigned;
        squares += assigned * share;
        if (sums) store(sums + words[i] * stride + j, load(sums + words[i] * stride + j) + assigned);
      }
      store(belief.counts + j, expected);
      store(belief.squares + j, squares);
    }
  }
  return log_likelihood;
}

inline double assign(Document document, TopicModel model, Belief belief, float* sums) {
  double log_likelihood = 0;
  with_width(model.table.width,
             [&](auto width) { log_likelihood = assign_in(width, document, model, belief, sums); });
  return log_likelihood;
}

// In the urn scheme, n words of a topic took a (digamma(a + n) - digamma(a)) draws from the prior. That is
// far from linear near zero, so the count is taken as binomial, and its chance of being zero is set apart.
inline void add_prior_draws(TopicModel model, Belief belief, float* draws) {
  const auto exp_digamma = [](Floats x) { return x - 0.5f + 1 / (24 * x - 7.7f); };  // for x >= 1
  for (Index j = 0; j < model.table.width; j += kFloats) {
    const Floats prior = load(model.prior + j), count = load(belief.counts + j);
    const Floats chance = load(belief.squares + j) / (count + 1e-20f);
    const Floats bounded = greatest(least(chance, splat(0.9999f)), splat(1e-3f));
    const Floats present = 1 - exp_negative<float>(count / bounded * log_positive<float>(1 - bounded));
    const Floats if_present = greatest(count / (present + 1e-6f), splat(1.0f));
    const Floats later = log_positive<float>(exp_digamma(prior + if_present) / exp_digamma(prior + 1));
    store(draws + j, load(draws + j) + present * (1 + prior * later));
  }
}

}  // namespace jennrich::JENNRICH_VARIANT
