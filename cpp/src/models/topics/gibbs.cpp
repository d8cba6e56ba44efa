#include "models/topics/gibbs.hpp"

#include <cmath>

namespace jennrich {
namespace {

constexpr int kLongest = 12, kSweeps = 4;

// How many of the ascending `values` lie below `target`, short of the last.
int count_below(const float* values, int count, float target) {
  int below = 0;
  for (int i = 0; i < count; ++i) below += values[i] < target;
  return std::min(below, count - 1);
}

}  // namespace

bool ShortDocuments::suits(Document document) {
  if (document.size > kLongest || length_of(document) > kLongest) return false;
  return std::all_of(document.counts, document.counts + document.size,
                     [](float count) { return count == float(int(count)); });
}

ShortDocuments::ShortDocuments(Team& team, TopicModel model, Index n_words)
    : model_(model),
      cumulative_(n_words * model.table.width),
      alpha0_(std::accumulate(model.prior, model.prior + model.table.width, 0.0)) {
  const Index width = model.table.width;
  for_each_word(team, n_words, width, [&](Index word) {
    const float* row = model.table.data + word * model.table.stride;
    float total = 0;
    for (Index j = 0; j < width; ++j) cumulative_[word * width + j] = total += model.prior[j] * row[j];
  });
}

double ShortDocuments::sample(Document document, Random random, float* sums, float* draws) const {
  const int width = static_cast<int>(model_.table.width);
  Index words[kLongest];
  int topics[kLongest], length = 0;
  for (Index i = 0; i < document.size; ++i) {
    for (int repeat = 0; repeat < int(document.counts[i]); ++repeat) words[length++] = document.words[i];
  }

  // Word i copies the topic of one of the first `n_known` words, or draws from the prior: a cost in the
  // document's length, and only seldom in the number of topics.
  const auto resample = [&](int i, int n_known) {
    const float* row = model_.table.data + words[i] * model_.table.stride;
    const float* from_prior = cumulative_.data() + words[i] * width;
    float running[kLongest], copied = 0;
    for (int j = 0; j < n_known; ++j) running[j] = copied += row[topics[j]] * float(j != i);
    const float total = copied + from_prior[width - 1], target = total * float(random.uniform());
    topics[i] = target < copied ? topics[count_below(running, n_known, target)]
                                : count_below(from_prior, width, target - copied);
  };
  for (int i = 0; i < length; ++i) resample(i, i);
  for (int sweep = 0; sweep < (length > 1 ? kSweeps : 0); ++sweep) {
    for (int i = 0; i < length; ++i) resample(i, length);
  }

  // Each word adds its whole distribution given the others, which has less noise than its draw.
  double likelihood = 1;
  for (int i = 0; i < length; ++i) {
    const float* row = model_.table.data + words[i] * model_.table.stride;
    float *to = sums + words[i] * model_.table.stride, total = cumulative_[words[i] * width + width - 1];
    for (int j = 0; j < length; ++j) total += row[topics[j]] * float(j != i);
    const float scale = 1 / total;
    likelihood *= total / (alpha0_ + length - 1);
    for (int k = 0; k < width; ++k) to[k] += scale * model_.prior[k] * row[k];
    for (int j = 0; j < length; ++j) to[topics[j]] += scale * row[topics[j]] * float(j != i);
    const float prior = model_.prior[topics[i]];
    draws[topics[i]] += prior / (prior + float(std::count(topics, topics + i, topics[i])));
  }
  return std::log(likelihood);
}

}  // namespace jennrich
