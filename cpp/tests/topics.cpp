// The models' passes, so that the sanitizers see them too. Their statistics are tested from Python.
#include "models/topics/topics.hpp"
#include "check.hpp"

namespace jennrich::testing {
namespace {

TEST(kernel_topics_share_out_every_word) {
  constexpr Index kWords = 90, kDocuments = 360;
  std::vector<std::int64_t> starts{0};
  std::vector<std::int32_t> words;
  for (Index i = 0; i < kDocuments; ++i) {
    for (std::int32_t word = 0; word < i % kWords; ++word) words.push_back(word);
    starts.push_back(words.size());
  }
  const std::vector<float> counts(words.size(), 1);
  const Corpus corpus{kDocuments, kWords, starts.data(), words.data(), counts.data()};
  for (Index k : {1, 20, 140}) {
    for (double alpha0 : {0.0, 1.5}) {
      const Matrix<float> table =
          topic_table(random_array<double, 2>({kWords, k}, 1).view(), 1, alpha0 == 0, {});
      const std::vector<double> shares(k, 1.0 / k);
      const Topics topics{table.view(), {shares.data(), {k}}, alpha0};
      const TopicSums sums = topic_expectation(corpus, topics, 0, {3});
      CHECK(std::abs(std::accumulate(sums.counts.data(), sums.counts.data() + k, 0.0) - (kDocuments - 4)) <
            0.01);
      CHECK(distance(sums.counts, topic_expectation(corpus, topics, 0, {1}).counts) == 0);
      CHECK(std::abs(infer_topics(corpus, topics, {3}).shares(0, 0) - 1.0 / k) < 1e-6);
    }
  }
}

}  // namespace
}  // namespace jennrich::testing
