#include "models/topics/posteriors.hpp"

namespace jennrich {

MeanFieldPosterior::MeanFieldPosterior(const PaddedTopicModel& model, Stop stop)
    : model_(model),
      stop_(stop),
      weights_(model.stride()),
      counts_(model.stride()),
      squares_(model.stride()),
      scratch_(model.stride()) {}

double MeanFieldPosterior::infer(Document document) { return solve(document, nullptr); }

double MeanFieldPosterior::add(Document document, TopicTally tally) {
  const double log_likelihood = solve(document, tally.counts);
  topic_kernels().add_prior_draws(model_.view(), view(), tally.draws);
  return log_likelihood;
}

double MeanFieldPosterior::solve(Document document, float* word_topic_counts) {
  const Index needed = document.size + kPadding;
  if (word_counts_.size() < needed) {
    word_counts_ = Buffer<float>(2 * needed);
    normalisers_ = Buffer<float>(2 * needed);
  }

  const TopicKernels& kernels = topic_kernels();
  const double length = length_of(document);
  kernels.mean_field(document, model_.view(), stop_.max_steps, float(stop_.tol * length), view());
  const double log_normalisers = kernels.assign_words(document, model_.view(), view(), word_topic_counts);
  if (length == 0) return 0;

  // Each word was left out of its own weights. It counts as one, or as less where counts are fractions.
  const double own = length / std::max(length, 1.0 * document.size);
  return log_normalisers - length * std::log(model_.alpha0() + length - own);
}

DocumentPosterior MeanFieldPosterior::view() {
  DocumentPosterior posterior{};
  posterior.weights = weights_.data();
  posterior.counts = counts_.data();
  posterior.squares = squares_.data();
  posterior.scratch = scratch_.data();
  posterior.word_counts = word_counts_.data();
  posterior.normalisers = normalisers_.data();
  return posterior;
}

SingleTopicPosterior::SingleTopicPosterior(const PaddedTopicModel& model)
    : model_(model), probabilities_(model.stride()) {}

double SingleTopicPosterior::infer(Document document) {
  // Lower log-odds count as a probability of zero, so that no later product turns subnormal and slow.
  constexpr float kNegligible = -40;
  const PaddedTopics logs = model_.view();
  const Index n_topics = model_.n_topics();

  float* log_joint = probabilities_.data();
  word_kernels<float>().gather(document, logs.table, log_joint);
  for (Index j = 0; j < n_topics; ++j) log_joint[j] += logs.prior[j];

  const float peak = *std::max_element(log_joint, log_joint + n_topics);
  float total = 0;
  for (Index j = 0; j < n_topics; ++j) {
    const float log_odds = log_joint[j] - peak;
    probabilities_[j] = log_odds > kNegligible ? std::exp(log_odds) : 0;
    total += probabilities_[j];
  }
  for (Index j = 0; j < n_topics; ++j) probabilities_[j] /= total;
  return double(peak) + std::log(total);
}

double SingleTopicPosterior::add(Document document, TopicTally tally) {
  const double log_likelihood = infer(document);
  word_kernels<float>().scatter(document, probabilities(), 0, model_.view().table, tally.counts);
  for (Index j = 0; j < model_.n_topics(); ++j) tally.draws[j] += probabilities_[j];
  return log_likelihood;
}

}  // namespace jennrich
