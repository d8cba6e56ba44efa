#include "models/topics/maximisation.hpp"

#include <cmath>
#include <vector>

#include "models/topics/model.hpp"
#include "models/topics/word_table.hpp"

namespace jennrich {
namespace {

// For x > 0: by its recurrence, up to where the asymptotic series is good to double precision.
double digamma(double x) {
  constexpr double kSeriesFrom = 10;
  // B[2n] / 2n for Bernoulli's numbers B, from n = 7 down to 1.
  constexpr double kSeries[] = {1.0 / 12,  -691.0 / 32760, 1.0 / 132, -1.0 / 240,
                                1.0 / 252, -1.0 / 120,     1.0 / 12};
  double skipped = 0;
  for (; x < kSeriesFrom; x += 1) skipped += 1 / x;

  const double inverse_square = 1 / (x * x);
  double series = 0;
  for (const double coefficient : kSeries) series = (series + coefficient) * inverse_square;
  return std::log(x) - 0.5 / x - series - skipped;
}

}  // namespace

Matrix<float> topic_table(MatrixView<double> counts, double smoothing, double alpha0,
                          const Execution& execution) {
  const Index n_words = counts.shape[0];
  const Index n_topics = counts.shape[1];
  std::vector<double> scales(n_topics, smoothing * n_words);
  for (Index word = 0; word < n_words; ++word) {
    for (Index j = 0; j < n_topics; ++j) scales[j] += counts(word, j);
  }
  for (double& scale : scales) scale = 1 / scale;

  const Index stride = round_up(n_topics, kPadding);
  Matrix<float> table({n_words, stride});
  Team team(execution);
  for_each_word(team, n_words, n_topics, [&](Index word) {
    float* row = table.data() + word * stride;
    for (Index j = 0; j < n_topics; ++j) {
      const double probability = (counts(word, j) + smoothing) * scales[j];
      row[j] = float(std::max(probability, kLeastWordProbability));
    }
    if (alpha0 == 0) {
      for (Index j = 0; j < n_topics; ++j) row[j] = std::log(row[j]);
    }
  });
  return table;
}

// In the urn scheme a document of L words draws 1 + alpha0 (digamma(alpha0 + L) - digamma(alpha0 + 1)) times.
double fit_alpha0(double n_draws, LengthHistogram histogram, double start) {
  // The next M-step goes on from here, so the iteration need not converge.
  constexpr int kSteps = 20;
  // Beyond these, documents have one topic or all of them, and the iteration would drift without end.
  constexpr double kLeastAlpha0 = 1e-3;
  constexpr double kMostAlpha0 = 1e3;

  require(histogram.lengths.shape == histogram.n_documents.shape, "each length needs a number of documents");
  const Index n_lengths = histogram.lengths.size();
  double n_first_draws = 0;
  for (Index i = 0; i < n_lengths; ++i) n_first_draws += histogram.n_documents(i);

  double alpha0 = start;
  for (int step = 0; step < kSteps; ++step) {
    checkpoint();
    const double after_first = digamma(alpha0 + 1);
    double later_draws_per_unit = 0;
    for (Index i = 0; i < n_lengths; ++i) {
      later_draws_per_unit +=
          histogram.n_documents(i) * (digamma(alpha0 + histogram.lengths(i)) - after_first);
    }
    // Documents of one word say nothing about alpha0.
    if (!(later_draws_per_unit > 0)) break;
    alpha0 = std::clamp((n_draws - n_first_draws) / later_draws_per_unit, kLeastAlpha0, kMostAlpha0);
  }
  return alpha0;
}

}  // namespace jennrich
