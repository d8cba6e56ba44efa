#include "models/topics/gibbs.hpp"

#include "models/topics/word_table.hpp"

namespace jennrich {
namespace {

// A sweep costs the square of the length, while mean field's bias fades with it.
constexpr int kLongest = 12;
// Few are needed, since the first assignment already draws each word given those before it.
constexpr int kSweeps = 4;

// Which of `count` ascending running sums is the first to reach `target`, or the last if none does.
int first_to_reach(const float* running_sums, int count, float target) {
  int below = 0;
  for (int i = 0; i < count; ++i) below += running_sums[i] < target;
  return std::min(below, count - 1);
}

// A factor that leaves token i out of a sum over j, without a branch.
float unless_same(int i, int j) { return float(j != i); }

}  // namespace

// A document with each occurrence of a word written out, and the topic that each has at present.
struct GibbsSampler::Tokens {
  int length = 0;
  Index words[kLongest];
  int topics[kLongest];

  explicit Tokens(Document document) {
    for (Index n = 0; n < document.size; ++n) {
      for (int repeat = 0; repeat < int(document.counts[n]); ++repeat) words[length++] = document.words[n];
    }
  }
};

bool GibbsSampler::suits(Document document) {
  if (document.size == 0 || document.size > kLongest || length_of(document) > kLongest) return false;
  return std::all_of(document.counts, document.counts + document.size, is_whole);
}

GibbsSampler::GibbsSampler(Team& team, const PaddedTopicModel& model)
    : model_(model.view()),
      n_topics_(static_cast<int>(model.n_topics())),
      alpha0_(model.alpha0()),
      cumulative_(model_.table.rows * n_topics_) {
  for_each_word(team, model_.table.rows, n_topics_, [&](Index word) {
    const float* probabilities = probabilities_of(word);
    float total = 0;
    for (Index k = 0; k < n_topics_; ++k) {
      total += model_.prior[k] * probabilities[k];
      cumulative_[word * n_topics_ + k] = total;
    }
  });
}

// Token i copies the topic of another of the first `n_assigned`, or draws from the prior: a cost in the
// document's length, and only seldom in the number of topics.
inline int GibbsSampler::draw_topic(const Tokens& tokens, int i, int n_assigned, Random& random) const {
  const float* probabilities = probabilities_of(tokens.words[i]);
  const float* from_prior = cumulative_of(tokens.words[i]);
  float from_tokens[kLongest];
  float copied = 0;
  for (int j = 0; j < n_assigned; ++j) {
    copied += probabilities[tokens.topics[j]] * unless_same(i, j);
    from_tokens[j] = copied;
  }

  const float total = copied + from_prior[n_topics_ - 1];
  const float target = total * float(random.uniform());
  const bool copies = n_assigned > 0 && target < copied;
  if (copies) return tokens.topics[first_to_reach(from_tokens, n_assigned, target)];
  return first_to_reach(from_prior, n_topics_, target - copied);
}

// Each token adds its whole distribution given the others, which has less noise than its draw.
inline double GibbsSampler::add_conditionals(const Tokens& tokens, TopicTally tally) const {
  const int* topics = tokens.topics;
  double likelihood = 1;
  for (int i = 0; i < tokens.length; ++i) {
    const Index word = tokens.words[i];
    const float* probabilities = probabilities_of(word);
    float total = cumulative_of(word)[n_topics_ - 1];
    for (int j = 0; j < tokens.length; ++j) total += probabilities[topics[j]] * unless_same(i, j);
    likelihood *= total / (alpha0_ + tokens.length - 1);

    const float scale = 1 / total;
    float* counts = tally.counts + word * model_.table.row_stride;
    for (int k = 0; k < n_topics_; ++k) counts[k] += scale * model_.prior[k] * probabilities[k];
    for (int j = 0; j < tokens.length; ++j) {
      counts[topics[j]] += scale * probabilities[topics[j]] * unless_same(i, j);
    }

    // The chance that the urn drew this topic from the prior, and did not copy an earlier token's.
    const float prior = model_.prior[topics[i]];
    const float n_earlier = float(std::count(topics, topics + i, topics[i]));
    tally.draws[topics[i]] += prior / (prior + n_earlier);
  }
  return std::log(likelihood);
}

double GibbsSampler::add(Document document, Random random, TopicTally tally) const {
  Tokens tokens(document);
  for (int i = 0; i < tokens.length; ++i) tokens.topics[i] = draw_topic(tokens, i, i, random);

  const int n_sweeps = tokens.length > 1 ? kSweeps : 0;
  for (int sweep = 0; sweep < n_sweeps; ++sweep) {
    for (int i = 0; i < tokens.length; ++i) tokens.topics[i] = draw_topic(tokens, i, tokens.length, random);
  }
  return add_conditionals(tokens, tally);
}

}  // namespace jennrich
