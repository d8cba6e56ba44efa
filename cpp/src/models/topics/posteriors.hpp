// The posterior of one document's topics, by mean field or, where it has only one, exactly. Each worker has
// its own objects, which describe the last document that they were given. See also gibbs.hpp.
#pragma once

#include "models/topics/corpus.hpp"
#include "models/topics/model.hpp"

namespace jennrich {

/// Where a pass adds up what it learns from each document.
struct TopicTally {
  float* counts;  ///< Words x topics, laid out as the model's table is.
  float* draws;   ///< How often each topic was drawn from the prior.
};

/// Collapsed mean field, for documents that mix topics.
class MeanFieldPosterior {
 public:
  /// It stops after `max_steps`, or once a step moves less than `tol` of the document between topics.
  struct Stop {
    int max_steps;
    double tol;
  };

  MeanFieldPosterior(const PaddedTopicModel& model, Stop stop);

  /// Both return the log-likelihood of each word given the others.
  double infer(Document document);
  double add(Document document, TopicTally tally);

  /// Each topic's expected number of words.
  const float* counts() const { return counts_.data(); }

 private:
  double solve(Document document, float* word_topic_counts);
  DocumentPosterior view();

  const PaddedTopicModel& model_;
  Stop stop_;
  Buffer<float> weights_;
  Buffer<float> counts_;
  Buffer<float> squares_;
  Buffer<float> scratch_;
  Buffer<float> word_counts_;
  Buffer<float> normalisers_;
};

/// Bayes's rule, for the model with one topic a document.
class SingleTopicPosterior {
 public:
  explicit SingleTopicPosterior(const PaddedTopicModel& model);

  /// Both return the exact log-likelihood.
  double infer(Document document);
  double add(Document document, TopicTally tally);

  const float* probabilities() const { return probabilities_.data(); }

 private:
  const PaddedTopicModel& model_;
  Buffer<float> probabilities_;
};

}  // namespace jennrich
