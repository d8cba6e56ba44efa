#include "models/topics/topics.hpp"

#include <cmath>

#include "models/topics/gibbs.hpp"

namespace jennrich {
namespace {

// The model in single precision. Its floors keep every product of a weight and a probability normal.
class PaddedModel {
 public:
  PaddedModel(const Corpus& corpus, const Topics& topics)
      : topics_(topics), width_(topics.shares.shape[0]), prior_(round_up(width_, kPadding)) {
    require(topics.table.shape[0] == corpus.n_words && topics.table.shape[1] == prior_.size() &&
                topics.table.strides[1] == 1 && width_ > 0,
            "the table of topics does not fit the words or the prior");
    for (Index j = 0; j < width_; ++j) {
      prior_[j] = float(one_topic() ? std::log(std::max(topics.shares(j), 1e-300))
                                    : std::max(topics.alpha0 * topics.shares(j), 1e-7));
    }
    alpha0_ = one_topic() ? 0 : std::accumulate(prior_.data(), prior_.data() + width_, 0.0);
  }

  bool one_topic() const { return topics_.alpha0 == 0; }
  Index width() const { return width_; }
  Index stride() const { return prior_.size(); }
  double alpha0() const { return alpha0_; }
  TopicModel view() const { return {{topics_.table.data, width_, topics_.table.strides[0]}, prior_.data()}; }

 private:
  const Topics& topics_;
  Index width_;
  Buffer<float> prior_;
  double alpha0_;
};

// One worker's inference. After either method, `counts()` describes the document.
class Reader {
 public:
  explicit Reader(const PaddedModel& model) : model_(model), per_topic_(4 * model.stride()) {}

  const float* counts() const { return per_topic_.data(); }

  Belief belief() {
    float* counts = per_topic_.data();
    const Index stride = model_.stride();
    return {counts + stride,     counts,           counts + 2 * stride,
            counts + 3 * stride, per_word_.data(), per_word_.data() + per_word_.size() / 2};
  }

  // The log-likelihood of each word given the others. Adds the words' topics to `sums` unless it is null.
  double read_mixed(Document document, double length, int max_steps, double tol, float* sums) {
    if (per_word_.size() < 2 * (document.size + kPadding))
      per_word_ = Buffer<float>(4 * (document.size + kPadding));
    const TopicKernels& kernel = kernel_set().topics;
    kernel.settle(document, model_.view(), max_steps, float(tol * length), belief());
    double log_likelihood = kernel.assign(document, model_.view(), belief(), sums);
    const double own = length / std::max(length, 1.0 * document.size);
    return length > 0 ? log_likelihood - length * std::log(model_.alpha0() + length - own) : 0;
  }

  // The exact log-likelihood. The counts are then the probabilities of the document's one topic.
  double read_single(Document document) {
    const TopicModel model = model_.view();
    float* logs = per_topic_.data();
    kernels<float>().sum_rows(document, model.table, logs);
    for (Index j = 0; j < model_.width(); ++j) logs[j] += model.prior[j];
    const float peak = *std::max_element(logs, logs + model_.width());
    float total = 0;
    for (Index j = 0; j < model_.width(); ++j)
      total += logs[j] = logs[j] - peak > -40 ? std::exp(logs[j] - peak) : 0;
    for (Index j = 0; j < model_.width(); ++j) logs[j] /= total;
    return double(peak) + std::log(total);
  }

 private:
  const PaddedModel& model_;
  Buffer<float> per_topic_, per_word_;
};

}  // namespace

Matrix<float> topic_table(MatrixView<double> counts, double smoothing, bool logarithms,
                          const Execution& execution) {
  const Index n_words = counts.shape[0], width = counts.shape[1], stride = round_up(width, kPadding);
  std::vector<double> scales(width, smoothing * n_words);
  for (Index word = 0; word < n_words; ++word) {
    for (Index j = 0; j < width; ++j) scales[j] += counts(word, j);
  }
  for (double& scale : scales) scale = 1 / scale;
  Matrix<float> table({n_words, stride});
  Team team(execution);
  for_each_word(team, n_words, width, [&](Index word) {
    float* row = table.data() + word * stride;
    for (Index j = 0; j < width; ++j)
      row[j] = float(std::max((counts(word, j) + smoothing) * scales[j], 1e-15));
    for (Index j = 0; logarithms && j < width; ++j) row[j] = std::log(row[j]);
  });
  return table;
}

TopicSums topic_expectation(const Corpus& corpus, const Topics& topics, std::uint64_t seed,
                            const Execution& execution) {
  constexpr int kSteps = 8;
  const PaddedModel model(corpus, topics);
  Team team(execution, 4.0 * topics.table.size());
  std::optional<ShortDocuments> gibbs;
  for (Index i = 0; i < corpus.n_documents && !gibbs && !model.one_topic(); ++i) {
    if (corpus[i].size > 0 && ShortDocuments::suits(corpus[i]))
      gibbs.emplace(team, model.view(), corpus.n_words);
  }
  struct State {
    Reader reader;
    Buffer<float> counts, draws;
    double log_likelihood = 0;
  };
  TopicSums total{0, Matrix<double>({corpus.n_words, model.width()}), Vector<double>({model.width()})};
  for_each_document(
      team, corpus, 4 + 2 * kSteps, corpus.n_words,
      [&] { return State{Reader(model), Buffer<float>(topics.table.size()), Buffer<float>(model.stride())}; },
      [&](State& state, Index i) {
        auto& [reader, counts, draws, log_likelihood] = state;
        const Document document = corpus[i];
        if (document.size == 0) return;
        if (model.one_topic()) {
          log_likelihood += reader.read_single(document);
          kernels<float>().spread(document, reader.counts(), 0, model.view().table, counts.data());
          for (Index j = 0; j < model.width(); ++j) draws[j] += reader.counts()[j];
        } else if (ShortDocuments::suits(document)) {
          log_likelihood += gibbs->sample(document, Random(Random(seed, corpus.position + i).bits()),
                                          counts.data(), draws.data());
        } else {
          log_likelihood += reader.read_mixed(document, length_of(document), kSteps, 0, counts.data());
          kernel_set().topics.add_prior_draws(model.view(), reader.belief(), draws.data());
        }
      },
      [&](State& state) {
        drain_table(state.counts, total.counts);
        for (Index j = 0; j < model.width(); ++j) total.draws(j) += state.draws[j];
        state.draws.clear();
        total.log_likelihood += std::exchange(state.log_likelihood, 0);
      });
  return total;
}

Inference infer_topics(const Corpus& corpus, const Topics& topics, const Execution& execution) {
  constexpr int kMostSteps = 100;
  constexpr double kTol = 1e-3;
  const PaddedModel model(corpus, topics);
  require_memory(8.0 * corpus.n_documents * model.width(), "the documents' topic shares");
  Inference result{Matrix<double>({corpus.n_documents, model.width()}), Vector<double>({corpus.n_documents})};
  Team team(execution);
  for_each_document(
      team, corpus, 40, 0, [&] { return Reader(model); },
      [&](Reader& reader, Index i) {
        result.log_likelihoods(i) =
            model.one_topic() ? reader.read_single(corpus[i])
                              : reader.read_mixed(corpus[i], length_of(corpus[i]), kMostSteps, kTol, nullptr);
        double *shares = &result.shares(i, 0), total = 0;
        for (Index j = 0; j < model.width(); ++j)
          total += shares[j] = reader.counts()[j] + topics.alpha0 * topics.shares(j);
        for (Index j = 0; j < model.width(); ++j) shares[j] /= total;
      },
      [](Reader&) {});
  return result;
}

}  // namespace jennrich
