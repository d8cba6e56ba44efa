// Choosing the rank. Where the unfoldings' spectra fall to a noise floor, the rank is where they meet it.
// Measured data seldom does, and there terms are added for as long as the fit stays sound.
#include "tensor/compress.hpp"
#include "tensor/fit.hpp"

namespace jennrich {
namespace {

// Below this, further terms are describing structure that is not trilinear.
constexpr double kLeastConsistency = 70;
constexpr double kExactError = 1e-7;

struct Spectrum {
  Col<double> squares;
  Index above_noise = 0;
  bool has_floor = false;
};

// Counts the values that white noise of the remaining energy could not reach (the Marchenko-Pastur edge).
Spectrum judge(const Col<double>& squares, double energy, double rows, double cols) {
  if (numerical_rank(squares) < squares.size()) return {squares, numerical_rank(squares), true};
  Index count = 0;
  for (Index i = 0; i < squares.size(); energy -= squares[i++]) {
    const double edge = std::pow(std::sqrt(rows - i) + std::sqrt(cols - i) + 1, 2);
    if (squares[i] > edge * energy / ((rows - i) * (cols - i))) count = i + 1;
  }
  return {squares, count, count > 0 && count + 2 < squares.size()};
}

// The spectrum of the mode that shows the most directions, computed as far as its floor.
template <class T>
Spectrum richest_spectrum(Team& team, const Fibres<T>& tensor, Random& random) {
  constexpr Index kWidest = 400;
  Spectrum richest;
  for (int mode = 0; mode < 3; ++mode) {
    const Fibres<T> turned = tensor.along(team, mode);
    for (Index width = 24; width <= kWidest; width *= 2) {
      const Spectrum spectrum = judge(leading_fibres<T>(team, turned, width, nullptr, random).values,
                                      turned.squared_norm(), 1.0 * turned.length(), 1.0 * turned.count());
      if (spectrum.above_noise >= richest.above_noise) richest = spectrum;
      if (spectrum.squares.size() < width || spectrum.has_floor) break;
    }
  }
  return richest;
}

template <class T>
class RankChoice {
 public:
  RankChoice(Team& team, const Fibres<T>& tensor, Constraint constraint, const DecomposeOptions<T>& options)
      : team_(team), tensor_(tensor), constraint_(constraint), options_(options) {}

  // Takes the rank if it leaves nothing but noise. Noise lowers the core consistency of collinear factors, so
  // that is not asked of it.
  bool try_as_complete(Index rank) {
    Solution<T> solution = fit_rank(team_, tensor_, rank, constraint_, options_);
    const bool complete = leaves_noise(solution);
    return record(rank, std::move(solution), complete);
  }

  void grow(Index most) {
    for (Index rank = 1, refused = 0; rank <= most && refused < 3; ++rank) {
      Solution<T> solution = fit_rank(team_, tensor_, rank, constraint_, options_);
      const Report& report = solution.report;
      const bool complete = leaves_noise(solution), sound = report.core_consistency >= kLeastConsistency;
      // A rank below the true one can be unsound too, but then its residual still holds a large term.
      const bool promising = report.relative_error < 0.75 * previous_error_ || report.relative_error > 0.5;
      // Artefacts such as scatter yield a long series of faint terms, none of which stands out from the next.
      const double left = std::pow(report.relative_error, 2), explained = std::pow(previous_error_, 2) - left;
      const bool faint = explained < std::min(left, 1e-3);
      const bool accepted = rank == 1 || complete || (sound && !report.degenerate && !faint);
      previous_error_ = report.relative_error;
      refused = record(rank, std::move(solution), accepted) ? 0 : refused + !promising;
      if (complete) break;
    }
  }

  Solution<T> result() {
    chosen_.report.rank_trials = trials_;
    return std::move(chosen_);
  }

 private:
  bool leaves_noise(const Solution<T>& solution) const {
    const Report& report = solution.report;
    if (report.relative_error < kExactError) return true;
    Random random(options_.seed);
    const double error = report.relative_error * report.relative_error * tensor_.squared_norm();
    return is_noise(tensor_, best_new_term(team_, tensor_, solution.model, Constraint::kNone, random), error,
                    solution.model.rank());
  }

  bool record(Index rank, Solution<T> solution, bool accepted) {
    trials_.push_back({rank, solution.report.relative_error, solution.report.core_consistency, accepted});
    if (accepted) chosen_ = std::move(solution);
    return accepted;
  }

  Team& team_;
  const Fibres<T>& tensor_;
  Constraint constraint_;
  const DecomposeOptions<T>& options_;
  std::vector<RankTrial> trials_;
  Solution<T> chosen_;
  double previous_error_ = 1;
};

}  // namespace

template <class T>
Solution<T> fit_best_rank(Team& team, const Fibres<T>& tensor, Constraint constraint,
                          const DecomposeOptions<T>& options) {
  if (tensor.squared_norm() == 0) return fit_rank(team, tensor, 1, constraint, options);
  Random random(options.seed);
  const Spectrum spectrum = richest_spectrum(team, tensor, random);
  Shape lengths = tensor.shape();
  std::sort(lengths.begin(), lengths.end());

  // The choice is made with refined fits, since an unrefined one leaves more than noise.
  DecomposeOptions<T> refined = options;
  refined.refine = true;
  RankChoice<T> choice(team, tensor, constraint, refined);
  const Index suggested = spectrum.above_noise;
  const bool stands_out = spectrum.has_floor && suggested <= lengths[1] &&
                          spectrum.squares[suggested - 1] > 1.5 * spectrum.squares[suggested];
  if (!stands_out || !choice.try_as_complete(suggested)) choice.grow(lengths[1]);

  Solution<T> solution = choice.result();
  if (!options.refine) {
    const std::vector<RankTrial> trials = solution.report.rank_trials;
    solution = fit_rank(team, tensor, solution.model.rank(), constraint, options);
    solution.report.rank_trials = trials;
  }
  for (double square : spectrum.squares)
    solution.report.spectrum.push_back(std::sqrt(square) / tensor.scale());
  return solution;
}

template Solution<double> fit_best_rank(Team&, const Fibres<double>&, Constraint,
                                        const DecomposeOptions<double>&);
template Solution<Complex> fit_best_rank(Team&, const Fibres<Complex>&, Constraint,
                                         const DecomposeOptions<Complex>&);

}  // namespace jennrich
