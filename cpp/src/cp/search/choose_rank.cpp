// Where the unfoldings' spectra fall to a noise floor, the rank is where they meet it. Measured data seldom
// does, and there terms are added for as long as the fit stays sound.
#include "cp/search/choose_rank.hpp"

#include "cp/diagnose/terms.hpp"
#include "cp/fit.hpp"
#include "cp/search/new_terms.hpp"
#include "linalg/noise_edge.hpp"

namespace jennrich::cp {
namespace {

struct UnfoldingSpectrum {
  Col<double> squares;
  Index above_noise = 0;
  bool has_floor = false;

  // Whether the last value above the noise is clear of the first within it.
  bool has_clear_edge() const {
    constexpr double kLeastRatio = 1.5;
    return has_floor && squares[above_noise - 1] > kLeastRatio * squares[above_noise];
  }
};

// Counts the values that white noise of the remaining energy could not reach.
UnfoldingSpectrum compare_with_noise(const Col<double>& squares, double energy, double rows, double cols) {
  // Fewer values than this in the noise may be only a dip.
  constexpr Index kLeastFloor = 3;
  if (numerical_rank(squares) < squares.size()) return {squares, numerical_rank(squares), /*has_floor=*/true};
  Index count = 0;
  for (Index i = 0; i < squares.size(); ++i) {
    const double variance = energy / ((rows - i) * (cols - i));
    if (squares[i] > variance * noise_edge(rows - i, cols - i, /*margin=*/1)) count = i + 1;
    energy -= squares[i];
  }
  return {squares, count, count > 0 && count + kLeastFloor <= squares.size()};
}

// The spectrum of the mode that shows the most directions, computed as far as its floor.
template <class T>
UnfoldingSpectrum richest_spectrum(Team& team, const Data<T>& data, const Frame& frame, Random& random) {
  // The first covers most tensors at once. Past the last, fits of each rank would take too long.
  constexpr Index kFirstWidth = 24;
  constexpr Index kLastWidth = 384;
  UnfoldingSpectrum richest;
  // In the caller's order, so that a tie does not depend on the layout in memory.
  for (int original_mode = 0; original_mode < data.order(); ++original_mode) {
    const int mode = frame.find(original_mode);
    const double rows = data.shape()[mode];
    const double cols = n_entries(data.shape()) / rows;
    for (Index width = kFirstWidth; width <= kLastWidth; width *= 2) {
      const Col<double> squares = data.leading_subspace(team, mode, width, random).values;
      const UnfoldingSpectrum spectrum = compare_with_noise(squares, data.squared_norm(), rows, cols);
      if (spectrum.above_noise >= richest.above_noise) richest = spectrum;
      if (squares.size() < width || spectrum.has_floor) break;
    }
  }
  return richest;
}

// Whether the last term describes trilinear structure. `previous_error` is relative, and without that term.
bool is_sound(const Report& report, double previous_error) {
  constexpr double kLeastConsistency = 70;
  // Artefacts such as scatter yield a long series of terms that explain less of the energy than this, and
  // less than they leave.
  constexpr double kFaint = 1e-3;
  const double left = report.relative_error * report.relative_error;
  const double explained = previous_error * previous_error - left;
  return report.core_consistency >= kLeastConsistency && !report.degenerate &&
         explained >= std::min(left, kFaint);
}

// A rank below the true one can be unsound too. But then the error still falls fast, or is still large.
bool is_promising(const Report& report, double previous_error) {
  constexpr double kFastFall = 0.75;
  constexpr double kLargeError = 0.5;
  return report.relative_error < kFastFall * previous_error || report.relative_error > kLargeError;
}

template <class T>
class RankChoice {
 public:
  RankChoice(const Problem<T>& problem, const Stopping& stopping, std::uint64_t seed)
      : problem_(problem), stopping_(stopping), seed_(seed) {}

  // Takes the rank if it leaves nothing but noise. Noise lowers the core consistency of collinear factors, so
  // that is not asked of it.
  bool try_as_complete(Index rank) {
    Solution<T> solution = fit_rank(problem_, rank, stopping_, seed_);
    const bool complete = leaves_noise(solution);
    record(rank, std::move(solution), complete);
    return complete;
  }

  void grow(Index highest_rank) {
    // Since the last rank accepted, and not counting the promising ones.
    constexpr int kMostRefusals = 3;
    int n_refusals = 0;
    double previous_error = 1;
    for (Index rank = 1; rank <= highest_rank; ++rank) {
      Solution<T> solution = fit_rank(problem_, rank, stopping_, seed_);
      const bool complete = leaves_noise(solution);
      const bool accepted = rank == 1 || complete || is_sound(solution.report, previous_error);
      if (accepted) {
        n_refusals = 0;
      } else if (!is_promising(solution.report, previous_error)) {
        ++n_refusals;
      }
      previous_error = solution.report.relative_error;
      record(rank, std::move(solution), accepted);
      if (complete || n_refusals == kMostRefusals) break;
    }
  }

  Solution<T> result() && {
    chosen_.report.rank_trials = std::move(trials_);
    return std::move(chosen_);
  }

 private:
  bool leaves_noise(const Solution<T>& solution) const {
    const Data<T>& data = problem_.data;
    const double squared_error = std::pow(solution.report.relative_error, 2) * data.squared_norm();
    if (problem_.is_within(kExactInFloat, squared_error)) return true;
    Random random(seed_);
    const Factors<T> term = best_new_term(problem_.team, data, Constraints<T>(), solution.model, random);
    return is_noise(data, term, squared_error, solution.model.rank());
  }

  void record(Index rank, Solution<T> solution, bool accepted) {
    trials_.push_back({rank, solution.report.relative_error, solution.report.core_consistency, accepted});
    if (accepted) chosen_ = std::move(solution);
  }

  const Problem<T>& problem_;
  Stopping stopping_;
  std::uint64_t seed_;
  std::vector<RankTrial> trials_;
  Solution<T> chosen_;
};

}  // namespace

template <class T>
Solution<T> choose_rank(const Problem<T>& problem, const Frame& frame, const Stopping& stopping,
                        std::uint64_t seed) {
  if (problem.data.squared_norm() == 0) return fit_rank(problem, 1, stopping, seed);
  Random random(seed);
  const UnfoldingSpectrum spectrum = richest_spectrum(problem.team, problem.data, frame, random);
  const Index highest_rank = second_largest(problem.data.shape());

  RankChoice<T> choice(problem, stopping, seed);
  const bool has_suggestion = spectrum.has_clear_edge() && spectrum.above_noise <= highest_rank;
  const bool is_chosen = has_suggestion && choice.try_as_complete(spectrum.above_noise);
  if (!is_chosen) choice.grow(highest_rank);

  Solution<T> solution = std::move(choice).result();
  for (double square : spectrum.squares) solution.report.spectrum.push_back(std::sqrt(square) / frame.scale);
  return solution;
}

template Solution<double> choose_rank(const Problem<double>&, const Frame&, const Stopping&, std::uint64_t);
template Solution<Complex> choose_rank(const Problem<Complex>&, const Frame&, const Stopping&, std::uint64_t);

}  // namespace jennrich::cp
