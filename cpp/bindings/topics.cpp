// The topic model's passes. Each takes a `Chunk` of sparse counts, which also says how many threads to use.
#include "chunk.hpp"
#include "models/topics/expectation.hpp"
#include "models/topics/maximisation.hpp"
#include "models/topics/word_counts.hpp"
#include "models/topics/word_moments.hpp"

namespace jennrich::bindings {
namespace {

Corpus corpus_of(Lender& lender, py::handle chunk) {
  const py::object rows = chunk.attr("rows");
  const auto starts = lender.contiguous<std::int64_t, 1>(rows.attr("indptr"));
  Corpus corpus{};
  corpus.n_documents = starts.size() - 1;
  corpus.n_words = py::tuple(rows.attr("shape"))[1].cast<Index>();
  corpus.starts = starts.data;
  corpus.words = lender.contiguous<std::int32_t, 1>(rows.attr("indices")).data;
  corpus.counts = lender.contiguous<float, 1>(rows.attr("data")).data;
  corpus.position = chunk.attr("position").cast<Index>();
  return corpus;
}

Precision precision_of(py::handle weighting) {
  return weighting.attr("double_precision").cast<bool>() ? Precision::kDouble : Precision::kSingle;
}

WordMomentOptions options_of(py::handle weighting) {
  return {weighting.attr("cap").cast<double>(), precision_of(weighting)};
}

TopicModel model_of(Lender& lender, py::handle model) {
  return {lender.contiguous<float, 2>(model.attr("table")), lender.view<double, 1>(model.attr("prior_mean")),
          model.attr("alpha0").cast<double>()};
}

void bind_word_counts(py::module_& module) {
  const py::handle word_counts =
      define_struct(module, "WordCounts", {"by_word", "by_document", "n_fractional"});
  const auto count = [=](py::handle chunk) {
    Lender lender;
    WordCounts sums = unlocked(count_words, corpus_of(lender, chunk));
    return word_counts("by_word"_a = to_numpy(std::move(sums.by_word)),
                       "by_document"_a = to_numpy(std::move(sums.by_document)),
                       "n_fractional"_a = sums.n_fractional);
  };
  module.def("count_words", count, "chunk"_a);
}

void bind_word_moments(py::module_& module) {
  const auto pairs = [](py::handle chunk, py::handle weighting, py::handle block) {
    Lender lender;
    return to_numpy(unlocked(pair_product, corpus_of(lender, chunk), options_of(weighting),
                             lender.view<double, 1>(weighting.attr("word_scales")),
                             lender.view<double, 2>(block), execution_for(chunk)));
  };
  module.def("pair_product", pairs, "chunk"_a, "weighting"_a, "block"_a);

  const py::handle triple_sums = define_struct(module, "WordTriples", {"weight", "first", "cube", "repeats"});
  const auto triples = [=](py::handle chunk, py::handle weighting, py::handle basis, double sampling_rate,
                           std::uint64_t seed) {
    Lender lender;
    WordTriples sums =
        unlocked(word_triples, corpus_of(lender, chunk), options_of(weighting), lender.view<double, 2>(basis),
                 Subsample{sampling_rate, seed}, execution_for(chunk));
    return triple_sums("weight"_a = sums.weight, "first"_a = to_numpy(std::move(sums.first)),
                       "cube"_a = to_numpy(std::move(sums.cube)),
                       "repeats"_a = to_numpy(std::move(sums.repeats)));
  };
  module.def("word_triples", triples, "chunk"_a, "weighting"_a, "basis"_a, "sampling_rate"_a, "seed"_a);

  const auto cube = [](py::handle basis, py::handle repeats, py::handle weighting, int n_threads) {
    Lender lender;
    return to_numpy(unlocked(repeats_cube, lender.view<double, 2>(basis), lender.view<double, 2>(repeats),
                             precision_of(weighting), interruptible(n_threads)));
  };
  module.def("repeats_cube", cube, "basis"_a, "repeats"_a, "weighting"_a, "n_threads"_a);
}

void bind_topic_expectation(py::module_& module) {
  const py::handle topic_sums = define_struct(module, "TopicSums", {"log_likelihood", "counts", "draws"});
  const auto expectation = [=](py::handle chunk, py::handle model, std::uint64_t seed) {
    Lender lender;
    TopicSums sums = unlocked(topic_expectation, corpus_of(lender, chunk), model_of(lender, model), seed,
                              execution_for(chunk));
    return topic_sums("log_likelihood"_a = sums.log_likelihood, "counts"_a = to_numpy(std::move(sums.counts)),
                      "draws"_a = to_numpy(std::move(sums.draws)));
  };
  module.def("topic_expectation", expectation, "chunk"_a, "model"_a, "seed"_a);

  const py::handle document_topics =
      define_struct(module, "DocumentTopics", {"proportions", "log_likelihoods"});
  const auto infer = [=](py::handle chunk, py::handle model) {
    Lender lender;
    DocumentTopics found =
        unlocked(infer_topics, corpus_of(lender, chunk), model_of(lender, model), execution_for(chunk));
    return document_topics("proportions"_a = to_numpy(std::move(found.proportions)),
                           "log_likelihoods"_a = to_numpy(std::move(found.log_likelihoods)));
  };
  module.def("infer_topics", infer, "chunk"_a, "model"_a);
}

void bind_topic_maximisation(py::module_& module) {
  const auto table = [](py::handle counts, double smoothing, double alpha0, int n_threads) {
    Lender lender;
    return to_numpy(
        unlocked(topic_table, lender.view<double, 2>(counts), smoothing, alpha0, interruptible(n_threads)));
  };
  module.def("topic_table", table, "counts"_a, "smoothing"_a, "alpha0"_a, "n_threads"_a);

  const auto alpha0 = [](double n_draws, py::handle histogram, double start) {
    Lender lender;
    const LengthHistogram lent{lender.contiguous<double, 1>(histogram.attr("lengths")),
                               lender.contiguous<double, 1>(histogram.attr("n_documents"))};
    return unlocked(fit_alpha0, n_draws, lent, start);
  };
  module.def("fit_alpha0", alpha0, "n_draws"_a, "histogram"_a, "start"_a);
}

}  // namespace

void bind_topics(py::module_& module) {
  bind_word_counts(module);
  bind_word_moments(module);
  bind_topic_expectation(module);
  bind_topic_maximisation(module);
}

}  // namespace jennrich::bindings
