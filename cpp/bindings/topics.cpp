#include "models/topics/topics.hpp"

#include "arrays.hpp"
#include "models/topics/word_moments.hpp"

namespace jennrich::bindings {
namespace {

template <class T>
using Contiguous =
    py::array_t<T, py::array::c_style | py::array::forcecast | py::detail::npy_api::NPY_ARRAY_ALIGNED_>;
/// CSR's three arrays, the number of words, and the position of the first document.
using Documents =
    std::tuple<Contiguous<std::int64_t>, Contiguous<std::int32_t>, Contiguous<float>, Index, Index>;
using Model = std::tuple<Contiguous<float>, py::array, double>;

Corpus corpus_of(const Documents& documents) {
  const auto& [starts, words, counts, n_words, position] = documents;
  return {starts.size() - 1, n_words, starts.data(), words.data(), counts.data(), position};
}

Topics topics_of(const Model& model) {
  const auto& [table, shares, alpha0] = model;
  return {view<float, 2>(py::array(table)), view<double, 1>(shares), alpha0};
}

}  // namespace

void bind_topics(py::module_& module) {
  module.def("take_census", [](const Documents& documents) {
    Census census = unlocked(take_census, corpus_of(documents));
    return py::make_tuple(to_numpy(std::move(census.word_counts)), to_numpy(std::move(census.lengths)),
                          census.n_fractional);
  });
  module.def("pair_product", [](const Documents& documents, double cap, bool exact, const py::array& scales,
                                const py::array& block, int n_threads) {
    return to_numpy(unlocked(pair_product, corpus_of(documents), Weighting{cap, exact},
                             view<double, 1>(scales), view<double, 2>(block), interruptible(n_threads)));
  });
  module.def("word_triples", [](const Documents& documents, double cap, bool exact, const py::array& basis,
                                double share, std::uint64_t seed, int n_threads) {
    Triples sums = unlocked(word_triples, corpus_of(documents), Weighting{cap, exact}, view<double, 2>(basis),
                            share, seed, interruptible(n_threads));
    return py::make_tuple(sums.weight, to_numpy(std::move(sums.first)), to_numpy(std::move(sums.cube)),
                          to_numpy(std::move(sums.repeats)));
  });
  module.def("repeats_cube", [](const py::array& basis, const py::array& repeats, bool exact, int n_threads) {
    return to_numpy(unlocked(repeats_cube, view<double, 2>(basis), view<double, 2>(repeats), exact,
                             interruptible(n_threads)));
  });
  module.def("topic_table", [](const py::array& counts, double smoothing, bool logarithms, int n_threads) {
    return to_numpy(
        unlocked(topic_table, view<double, 2>(counts), smoothing, logarithms, interruptible(n_threads)));
  });
  module.def("topic_expectation",
             [](const Documents& documents, const Model& model, std::uint64_t seed, int n_threads) {
               TopicSums sums = unlocked(topic_expectation, corpus_of(documents), topics_of(model), seed,
                                         interruptible(n_threads));
               return py::make_tuple(sums.log_likelihood, to_numpy(std::move(sums.counts)),
                                     to_numpy(std::move(sums.draws)));
             });
  module.def("infer_topics", [](const Documents& documents, const Model& model, int n_threads) {
    Inference found =
        unlocked(infer_topics, corpus_of(documents), topics_of(model), interruptible(n_threads));
    return py::make_tuple(to_numpy(std::move(found.shares)), to_numpy(std::move(found.log_likelihoods)));
  });
}

}  // namespace jennrich::bindings
