// Latent Dirichlet allocation's parameters, as the passes take them.
#pragma once

#include <cmath>
#include <limits>

#include "kernels/topic_kernels.hpp"
#include "runtime/buffer.hpp"
#include "runtime/errors.hpp"
#include "runtime/team.hpp"

namespace jennrich {

// Floors that keep every product of a prior and a probability, and its reciprocal times a count, well inside
// the range of normal floats.
inline constexpr double kLeastTopicPrior = 1e-7;
inline constexpr double kLeastWordProbability = 1e-15;

/// The Dirichlet prior is alpha0 * prior_mean. At alpha0 = 0, each document has one topic.
struct TopicModel {
  MatrixView<float> table;  ///< From `topic_table`.
  VectorView<double> prior_mean;
  double alpha0;
};

/// The model as the kernels take it. With one topic a document, its prior holds the logarithms of the
/// topics' probabilities, as its table does of the words'.
class PaddedTopicModel {
 public:
  PaddedTopicModel(const TopicModel& model, Index n_words)
      : table_{model.table.data, n_words, model.prior_mean.shape[0], model.table.shape[1], 1},
        prior_(round_up(n_topics(), kPadding)),
        has_one_topic_a_document_(model.alpha0 == 0) {
    const MatrixView<float> expected(table_.data, {n_words, prior_.size()});
    require(n_topics() > 0 && model.table.shape == expected.shape && model.table.strides[1] == 1 &&
                (n_words == 1 || model.table.strides == expected.strides),
            "the table of topics does not fit the words or the prior");

    for (Index j = 0; j < n_topics(); ++j) {
      const double mean = model.prior_mean(j);
      if (has_one_topic_a_document_) {
        prior_[j] = float(std::log(std::max(mean, std::numeric_limits<double>::min())));
      } else {
        prior_[j] = float(std::max(model.alpha0 * mean, kLeastTopicPrior));
        alpha0_ += prior_[j];
      }
    }
  }

  bool has_one_topic_a_document() const { return has_one_topic_a_document_; }
  Index n_topics() const { return table_.cols; }
  /// The length of a padded vector over topics.
  Index stride() const { return table_.row_stride; }
  /// The sum of the prior, after rounding and its floor.
  double alpha0() const { return alpha0_; }
  PaddedTopics view() const { return {table_, prior_.data()}; }

 private:
  WordTable<const float> table_;
  Buffer<float> prior_;
  bool has_one_topic_a_document_;
  double alpha0_ = 0;
};

}  // namespace jennrich
