// The topic model's passes, on several threads, against plain loops and closed forms.
#include <numeric>

#include "check.hpp"
#include "models/topics/expectation.hpp"
#include "models/topics/maximisation.hpp"
#include "models/topics/word_counts.hpp"
#include "models/topics/word_moments.hpp"

namespace jennrich::testing {
namespace {

const Execution kOneThread{1};
const Execution kThreads{3};
constexpr Index kWords = 90;

using Tokens = std::vector<std::int32_t>;

// Documents both as lists of words, for the plain loops, and as the passes take them.
class Texts {
 public:
  void add(const Tokens& tokens) {
    tokens_.push_back(tokens);
    for (std::int32_t word = 0; word < kWords; ++word) {
      const auto count = std::count(tokens.begin(), tokens.end(), word);
      if (count == 0) continue;
      words_.push_back(word);
      counts_.push_back(float(count));
    }
    starts_.push_back(std::int64_t(words_.size()));
  }

  const std::vector<Tokens>& tokens() const { return tokens_; }
  Corpus corpus() const {
    return {Index(tokens_.size()), kWords, starts_.data(), words_.data(), counts_.data()};
  }

 private:
  std::vector<Tokens> tokens_;
  std::vector<std::int64_t> starts_{0};
  std::vector<std::int32_t> words_;
  std::vector<float> counts_;
};

// Their lengths go round from `shortest` to `longest`.
Texts random_texts(Index n_documents, Index shortest, Index longest) {
  Random random(1);
  Texts texts;
  for (Index i = 0; i < n_documents; ++i) {
    Tokens tokens(shortest + i % (longest - shortest + 1));
    for (std::int32_t& word : tokens) word = std::int32_t(random.uniform() * kWords);
    texts.add(tokens);
  }
  return texts;
}

template <class A>
bool is_close(const A& found, const A& expected, double relative) {
  return distance(found, expected) <= relative * distance(expected, A(expected.shape()));
}

double tolerance(Precision precision) { return precision == Precision::kDouble ? 1e-12 : 1e-4; }

// A model with random topics and unequal priors.
struct RandomTopics {
  Index n_topics;
  double alpha0;
  Matrix<double> probabilities;
  Vector<double> prior_mean;
  Matrix<float> table;

  RandomTopics(Index k, double concentration)
      : n_topics(k), alpha0(concentration), probabilities({kWords, k}), prior_mean({k}) {
    constexpr double kSmoothing = 1;  // makes the counts positive
    const auto counts = random_array<double, 2>({kWords, k}, 2);
    table = topic_table(counts.view(), kSmoothing, alpha0, kThreads);
    for (Index j = 0; j < k; ++j) {
      prior_mean(j) = 2.0 * (j + 1) / (k * (k + 1));
      double total = 0;
      for (Index word = 0; word < kWords; ++word) total += counts(word, j) + kSmoothing;
      for (Index word = 0; word < kWords; ++word)
        probabilities(word, j) = (counts(word, j) + kSmoothing) / total;
    }
  }

  double prior(Index j) const { return alpha0 * prior_mean(j); }
  TopicModel model() const { return {table.view(), prior_mean.view(), alpha0}; }
  TopicSums no_sums() const { return {0, Matrix<double>({kWords, n_topics}), Vector<double>({n_topics})}; }
};

// Returns what the values added up to.
double normalise(std::vector<double>& values) {
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value /= total;
  return total;
}

TEST(topics_count_words) {
  const std::int64_t starts[] = {0, 2, 2, 4};
  const std::int32_t words[] = {0, 2, 1, 2};
  const float counts[] = {1, 2.5, 4, 3};
  const WordCounts sums = count_words({3, 4, starts, words, counts});
  CHECK(distance(sums.by_word, std::vector{1.0, 4.0, 5.5, 0.0}) == 0);
  CHECK(distance(sums.by_document, std::vector{3.5, 0.0, 7.0}) == 0);
  CHECK(sums.n_fractional == 1);
}

TEST(kernel_word_pairs_sum_over_distinct_positions) {
  constexpr double kCap = 5;
  const Texts texts = random_texts(3000, 0, 7);
  const auto scales = random_array<double, 1>({kWords}, 3);
  Matrix<double> pairs({kWords, kWords});
  for (const Tokens& tokens : texts.tokens()) {
    const Index length = tokens.size();
    if (length < 3) continue;
    const double weight = std::min<double>(length, kCap) / (length * (length - 1));
    for (Index a = 0; a < length; ++a) {
      for (Index b = 0; b < length; ++b) {
        if (a != b) pairs(tokens[a], tokens[b]) += weight * scales(tokens[a]) * scales(tokens[b]);
      }
    }
  }

  for (Index width : {1, 16, 37, 150}) {
    const auto block = random_array<double, 2>({kWords, width}, 4);
    Matrix<double> expected({kWords, width});
    for (Index a = 0; a < kWords; ++a) {
      for (Index b = 0; b < kWords; ++b) {
        for (Index j = 0; j < width; ++j) expected(a, j) += pairs(a, b) * block(b, j);
      }
    }
    for (Precision precision : {Precision::kSingle, Precision::kDouble}) {
      const auto product = [&](const Execution& execution) {
        return pair_product(texts.corpus(), {kCap, precision}, scales.view(), block.view(), execution);
      };
      const Matrix<double> found = product(kThreads);
      CHECK(is_close(found, expected, tolerance(precision)));
      CHECK(distance(found, product(kOneThread)) == 0);
    }
  }
}

void add_outer(Tensor<double>& cube, double weight, const double* a, const double* b, const double* c) {
  const Index width = cube.shape()[0];
  double* entry = cube.data();
  for (Index i = 0; i < width; ++i) {
    for (Index j = 0; j < width; ++j) {
      for (Index l = 0; l < width; ++l) *entry++ += weight * a[i] * b[j] * c[l];
    }
  }
}

TEST(kernel_word_triples_sum_over_distinct_positions) {
  constexpr double kCap = 4;
  constexpr Index kWidth = 3;
  constexpr Subsample kMost{0.9, 5};
  const Texts texts = random_texts(6000, 0, 5);
  const auto basis = random_array<double, 2>({kWords, kWidth}, 4);

  WordTriples expected{0, Vector<double>({kWidth}), Tensor<double>({kWidth, kWidth, kWidth}), {}};
  Random random(kMost.seed);
  for (const Tokens& tokens : texts.tokens()) {
    const Index length = tokens.size();
    if (random.uniform() > kMost.rate || length < 3) continue;
    const double weight = std::min<double>(length, kCap);
    const double per_triple = weight / (length * (length - 1) * (length - 2));
    const auto row = [&](Index position) { return &basis(tokens[position], 0); };
    expected.weight += weight;
    for (Index a = 0; a < length; ++a) {
      for (Index j = 0; j < kWidth; ++j) expected.first(j) += weight / length * row(a)[j];
      for (Index b = 0; b < length; ++b) {
        for (Index c = 0; c < length; ++c) {
          if (a != b && b != c && a != c) add_outer(expected.cube, per_triple, row(a), row(b), row(c));
        }
      }
    }
  }

  for (Precision precision : {Precision::kSingle, Precision::kDouble}) {
    const auto triples = [&](const Execution& execution) {
      return word_triples(texts.corpus(), {kCap, precision}, basis.view(), kMost, execution);
    };
    WordTriples found = triples(kThreads);
    CHECK(distance(found.cube, triples(kOneThread).cube) == 0);
    const Tensor<double> repeated = repeats_cube(basis.view(), found.repeats.view(), precision, kThreads);
    for (Index i = 0; i < repeated.size(); ++i) found.cube.data()[i] -= repeated.data()[i];
    CHECK(found.weight == expected.weight);
    CHECK(is_close(found.first, expected.first, tolerance(precision)));
    CHECK(is_close(found.cube, expected.cube, tolerance(precision)));
  }
}

TEST(kernel_repeats_cube_has_three_positions) {
  constexpr Index kManyWords = 4000;
  constexpr Index kWidth = 9;
  const auto basis = random_array<double, 2>({kManyWords, kWidth}, 1);
  const auto repeats = random_array<double, 2>({kManyWords, kWidth}, 2);
  Tensor<double> expected({kWidth, kWidth, kWidth});
  for (Index word = 0; word < kManyWords; ++word) {
    const double* b = &basis(word, 0);
    const double* r = &repeats(word, 0);
    add_outer(expected, 1, r, b, b);
    add_outer(expected, 1, b, r, b);
    add_outer(expected, 1, b, b, r);
  }
  for (Precision precision : {Precision::kSingle, Precision::kDouble}) {
    const Tensor<double> found = repeats_cube(basis.view(), repeats.view(), precision, kThreads);
    CHECK(is_close(found, expected, tolerance(precision)));
    CHECK(distance(found, repeats_cube(basis.view(), repeats.view(), precision, kOneThread)) == 0);
  }
}

// The E-step, which must have the same bits on one thread.
TopicSums expectation(const Texts& texts, const RandomTopics& topics) {
  TopicSums sums = topic_expectation(texts.corpus(), topics.model(), 0, kThreads);
  const TopicSums alone = topic_expectation(texts.corpus(), topics.model(), 0, kOneThread);
  CHECK(sums.log_likelihood == alone.log_likelihood);
  CHECK(distance(sums.counts, alone.counts) == 0);
  CHECK(distance(sums.draws, alone.draws) == 0);
  return sums;
}

TEST(kernel_one_topic_a_document_follows_bayes_rule) {
  const Texts texts = random_texts(300, 1, 20);
  for (Index k : {1, 20, 140}) {
    const RandomTopics topics(k, 0);
    const DocumentTopics inferred = infer_topics(texts.corpus(), topics.model(), kThreads);
    TopicSums expected = topics.no_sums();
    Index i = 0;
    for (const Tokens& tokens : texts.tokens()) {
      std::vector<double> posterior(topics.prior_mean.data(), topics.prior_mean.data() + k);
      for (Index word : tokens) {
        for (Index j = 0; j < k; ++j) posterior[j] *= topics.probabilities(word, j);
      }
      const double log_likelihood = std::log(normalise(posterior));
      CHECK(std::abs(inferred.log_likelihoods(i) - log_likelihood) < 1e-3);
      expected.log_likelihood += log_likelihood;
      for (Index j = 0; j < k; ++j) {
        CHECK(std::abs(inferred.proportions(i, j) - posterior[j]) < 1e-4);
        expected.draws(j) += posterior[j];
        for (Index word : tokens) expected.counts(word, j) += posterior[j];
      }
      ++i;
    }

    const TopicSums found = expectation(texts, topics);
    CHECK(std::abs(found.log_likelihood / expected.log_likelihood - 1) < 1e-6);
    CHECK(is_close(found.counts, expected.counts, 1e-4));
    CHECK(is_close(found.draws, expected.draws, 1e-4));
  }
}

TEST(kernel_gibbs_averages_to_the_posterior_of_two_words) {
  constexpr Index kCopies = 4000;
  constexpr Index kTopics = 3;
  Texts texts;
  for (Index i = 0; i < kCopies; ++i) texts.add({0, 1});
  const RandomTopics topics(kTopics, 1.5);

  std::vector<double> joint;
  for (Index a = 0; a < kTopics; ++a) {
    for (Index b = 0; b < kTopics; ++b) {
      const double urn = topics.prior(a) * (topics.prior(b) + (a == b));
      joint.push_back(urn * topics.probabilities(0, a) * topics.probabilities(1, b));
    }
  }
  normalise(joint);

  const auto log_given = [&](Index word, Index other_topic) {
    double total = topics.probabilities(word, other_topic);
    for (Index j = 0; j < kTopics; ++j) total += topics.prior(j) * topics.probabilities(word, j);
    return std::log(total / (topics.alpha0 + 1));
  };
  TopicSums expected = topics.no_sums();
  for (Index a = 0; a < kTopics; ++a) {
    for (Index b = 0; b < kTopics; ++b) {
      const double copies = kCopies * joint[a * kTopics + b];
      expected.log_likelihood += copies * (log_given(0, b) + log_given(1, a));
      expected.counts(0, a) += copies;
      expected.counts(1, b) += copies;
      expected.draws(a) += copies;
      expected.draws(b) += copies * topics.prior(b) / (topics.prior(b) + (a == b));
    }
  }

  const TopicSums found = expectation(texts, topics);
  CHECK(std::abs(found.log_likelihood / expected.log_likelihood - 1) < 0.01);
  CHECK(is_close(found.counts, expected.counts, 0.03));
  CHECK(is_close(found.draws, expected.draws, 0.03));
}

// Mean field one token at a time. Adds to `sums`, but for the draws, and returns the document's counts.
std::vector<double> plain_mean_field(const Tokens& tokens, const RandomTopics& topics, int n_steps,
                                     TopicSums& sums) {
  const Index k = topics.n_topics;
  std::vector<double> counts(k);
  std::vector<double> weights(k);
  const auto responsibilities = [&](Index word) {
    std::vector<double> result(k);
    for (Index j = 0; j < k; ++j) result[j] = weights[j] * topics.probabilities(word, j);
    normalise(result);
    return result;
  };
  for (int step = 0; step < n_steps; ++step) {
    for (Index j = 0; j < k; ++j) weights[j] = topics.prior(j) + counts[j] * counts[j] / (counts[j] + 0.5);
    counts.assign(k, 0);
    for (Index word : tokens) {
      const std::vector<double> own = responsibilities(word);
      for (Index j = 0; j < k; ++j) counts[j] += own[j];
    }
  }

  std::vector<double> assigned(k);
  for (Index word : tokens) {
    std::vector<double> given_others = responsibilities(word);
    for (Index j = 0; j < k; ++j) {
      given_others[j] = (topics.prior(j) + counts[j] - given_others[j]) * topics.probabilities(word, j);
    }
    sums.log_likelihood += std::log(normalise(given_others) / (topics.alpha0 + tokens.size() - 1));
    for (Index j = 0; j < k; ++j) {
      sums.counts(word, j) += given_others[j];
      assigned[j] += given_others[j];
    }
  }
  return assigned;
}

TEST(kernel_mean_field_matches_plain_loops) {
  constexpr int kStepsOfAPass = 8;
  Texts texts = random_texts(40, 50, 53);
  texts.add(random_texts(1, 300, 300).tokens()[0]);  // more distinct words than a kernel takes in one run
  for (Index k : {1, 20, 140}) {
    const RandomTopics topics(k, 1.5);
    TopicSums expected = topics.no_sums();
    for (const Tokens& tokens : texts.tokens()) plain_mean_field(tokens, topics, kStepsOfAPass, expected);
    const TopicSums found = expectation(texts, topics);
    CHECK(std::abs(found.log_likelihood / expected.log_likelihood - 1) < 1e-5);
    CHECK(is_close(found.counts, expected.counts, 1e-4));
  }
}

TEST(kernel_inference_reaches_the_fixed_point) {
  constexpr Index kTopics = 3;
  Texts texts = random_texts(100, 15, 25);
  texts.add({});
  const RandomTopics topics(kTopics, 6);
  const DocumentTopics found = infer_topics(texts.corpus(), topics.model(), kThreads);
  CHECK(distance(found.proportions, infer_topics(texts.corpus(), topics.model(), kOneThread).proportions) ==
        0);

  Index i = 0;
  for (const Tokens& tokens : texts.tokens()) {
    TopicSums sums = topics.no_sums();
    const std::vector<double> counts = plain_mean_field(tokens, topics, 40, sums);
    CHECK(std::abs(found.log_likelihoods(i) - sums.log_likelihood) < 0.02);
    for (Index j = 0; j < kTopics; ++j) {
      const double expected = (counts[j] + topics.prior(j)) / (tokens.size() + topics.alpha0);
      CHECK(std::abs(found.proportions(i, j) - expected) < 3e-3);
    }
    ++i;
  }
}

// How often an urn with this prior is expected to draw from it, in `length` turns.
double draws_of_an_urn(double prior, Index length) {
  double draws = 0;
  for (Index n = 0; n < length; ++n) draws += prior / (prior + n);
  return draws;
}

TEST(kernel_prior_draws_are_those_of_an_urn) {
  const Texts texts = random_texts(100, 30, 30);
  const TopicSums found = expectation(texts, RandomTopics(1, 1.5));
  CHECK(std::abs(found.draws(0) / (100 * draws_of_an_urn(1.5, 30)) - 1) < 1e-3);
}

TEST(topics_table_holds_smoothed_probabilities) {
  constexpr Index kManyWords = 4000;
  constexpr Index kTopics = 30;
  Matrix<double> counts({kManyWords, kTopics});
  for (Index j = 0; j < kTopics; ++j) counts(100 * j, j) = 2000;
  const Matrix<float> table = topic_table(counts.view(), 0.5, 1, kThreads);
  const Matrix<float> logs = topic_table(counts.view(), 0.5, 0, kThreads);
  for (Index word = 0; word < kManyWords; ++word) {
    for (Index j = 0; j < kTopics; ++j) {
      const double expected = (counts(word, j) + 0.5) / 4000;
      CHECK(std::abs(table(word, j) / expected - 1) < 1e-6);
      CHECK(std::abs(logs(word, j) - std::log(expected)) < 1e-5);
    }
    CHECK(table(word, kTopics) == 0);
  }
}

TEST(topics_alpha0_explains_the_draws) {
  const double lengths[] = {1, 4, 60};
  const double n_documents[] = {5, 30, 20};
  const LengthHistogram histogram{{lengths, {3}}, {n_documents, {3}}};
  double n_draws = 0;
  for (Index i = 0; i < 3; ++i) n_draws += n_documents[i] * draws_of_an_urn(0.7, Index(lengths[i]));
  CHECK(std::abs(fit_alpha0(n_draws, histogram, 5) - 0.7) < 1e-9);

  const LengthHistogram single_words{{lengths, {1}}, {n_documents, {1}}};
  CHECK(fit_alpha0(5, single_words, 2) == 2);
}

}  // namespace
}  // namespace jennrich::testing
