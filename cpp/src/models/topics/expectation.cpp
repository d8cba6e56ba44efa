#include "models/topics/expectation.hpp"

#include <optional>
#include <utility>

#include "models/topics/gibbs.hpp"
#include "models/topics/posteriors.hpp"
#include "models/topics/word_table.hpp"

namespace jennrich {
namespace {

// EM moves the topics again straight afterwards, so a rough posterior will do.
constexpr MeanFieldPosterior::Stop kWhileFitting{8, 0};
// Proportions that a user sees are iterated until a step moves a thousandth of the document.
constexpr MeanFieldPosterior::Stop kWhenApplying{100, 1e-3};
// What that is taken to need, for dividing the work.
constexpr int kUsualStepsWhenApplying = 18;

// A mean-field step reads a word's row twice. The assignment does so too, and reads and writes its sums.
constexpr double rows_per_entry(int n_steps) { return 2 * n_steps + 4; }

// The sampler's table costs as much as the model's, so it is only made if a document will use it.
std::optional<GibbsSampler> sampler_for(Team& team, const Corpus& corpus, const PaddedTopicModel& model) {
  if (model.has_one_topic_a_document()) return std::nullopt;
  for (Index i = 0; i < corpus.n_documents; ++i) {
    if (GibbsSampler::suits(corpus[i])) return GibbsSampler(team, model);
  }
  return std::nullopt;
}

struct Posteriors {
  SingleTopicPosterior single_topic;
  MeanFieldPosterior mean_field;

  Posteriors(const PaddedTopicModel& model, MeanFieldPosterior::Stop stop)
      : single_topic(model), mean_field(model, stop) {}
};

// One worker's part of the `TopicSums`.
struct PartialSums {
  Posteriors posteriors;
  double log_likelihood = 0;
  PaddedTable<float> counts;
  Buffer<float> draws;

  PartialSums(const PaddedTopicModel& model, Index n_words)
      : posteriors(model, kWhileFitting), counts(n_words, model.n_topics()), draws(model.stride()) {}

  void drain_into(TopicSums& total) {
    total.log_likelihood += std::exchange(log_likelihood, 0);
    counts.drain_into(total.counts);
    for (Index j = 0; j < total.draws.size(); ++j) total.draws(j) += draws[j];
    draws.clear();
  }
};

// The posterior mean: the document's counts plus the prior, normalised.
void write_proportions(const float* counts, const TopicModel& model, double* proportions) {
  const Index n_topics = model.prior_mean.size();
  double total = 0;
  for (Index j = 0; j < n_topics; ++j) {
    proportions[j] = counts[j] + model.alpha0 * model.prior_mean(j);
    total += proportions[j];
  }
  for (Index j = 0; j < n_topics; ++j) proportions[j] /= total;
}

}  // namespace

TopicSums topic_expectation(const Corpus& corpus, const TopicModel& model, std::uint64_t seed,
                            const Execution& execution) {
  const PaddedTopicModel padded(model, corpus.n_words);
  Team team(execution, 1.0 * sizeof(float) * model.table.size());
  const std::optional<GibbsSampler> gibbs = sampler_for(team, corpus, padded);

  const auto add_document = [&](PartialSums& sums, Index i) {
    const Document document = corpus[i];
    if (document.size == 0) return;
    const TopicTally tally{sums.counts.data(), sums.draws.data()};
    if (padded.has_one_topic_a_document()) {
      sums.log_likelihood += sums.posteriors.single_topic.add(document, tally);
    } else if (GibbsSampler::suits(document)) {
      const Random own_stream(Random(seed, corpus.position + i).bits());
      sums.log_likelihood += gibbs->add(document, own_stream, tally);
    } else {
      sums.log_likelihood += sums.posteriors.mean_field.add(document, tally);
    }
  };

  const Index n_topics = padded.n_topics();
  TopicSums total{0, Matrix<double>({corpus.n_words, n_topics}), Vector<double>({n_topics})};
  const PassCost cost{rows_per_entry(kWhileFitting.max_steps), corpus.n_words};
  for_each_document(
      team, corpus, cost, [&] { return PartialSums(padded, corpus.n_words); }, add_document,
      [&](PartialSums& sums) { sums.drain_into(total); });
  return total;
}

DocumentTopics infer_topics(const Corpus& corpus, const TopicModel& model, const Execution& execution) {
  const PaddedTopicModel padded(model, corpus.n_words);
  const Index n_topics = padded.n_topics();
  require_memory(1.0 * sizeof(double) * corpus.n_documents * n_topics, "the documents' topic proportions");
  DocumentTopics result{Matrix<double>({corpus.n_documents, n_topics}), Vector<double>({corpus.n_documents})};

  const auto infer_document = [&](Posteriors& posteriors, Index i) {
    double* proportions = &result.proportions(i, 0);
    if (padded.has_one_topic_a_document()) {
      result.log_likelihoods(i) = posteriors.single_topic.infer(corpus[i]);
      write_proportions(posteriors.single_topic.probabilities(), model, proportions);
    } else {
      result.log_likelihoods(i) = posteriors.mean_field.infer(corpus[i]);
      write_proportions(posteriors.mean_field.counts(), model, proportions);
    }
  };

  Team team(execution);
  const PassCost cost{rows_per_entry(kUsualStepsWhenApplying), 0};
  for_each_document(
      team, corpus, cost, [&] { return Posteriors(padded, kWhenApplying); }, infer_document,
      [](Posteriors&) {});
  return result;
}

}  // namespace jennrich
