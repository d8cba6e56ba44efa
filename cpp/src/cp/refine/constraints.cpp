#include "cp/refine/constraints.hpp"

namespace jennrich::cp {
namespace {

// Averages each term's directions, then solves for the weights. Only an odd order can take a real weight's
// sign into the columns.
template <class T>
void symmetrise(Team& team, const Data<T>& data, Factors<T>& model) {
  for (Index r = 0; r < model.rank(); ++r) {
    const Col<T> first = model[0].col(r).normalized();
    Col<T> mean = first;
    for (int mode = 1; mode < model.order(); ++mode) {
      const Col<T> other = model[mode].col(r).normalized();
      mean += other * other.dot(first);
    }
    model.stacked.col(r) = mean.normalized().eval().replicate(model.order(), 1);
  }
  const Factors<T> mttkrp = data.mttkrp(team, model);
  const Mat<T> overlaps = mttkrp[0].cwiseProduct(model[0].conjugate()).colwise().sum();
  const Mat<T> weights = product(nullptr, overlaps, inverse_of_gram(model.term_gram()));
  for (Index r = 0; r < model.rank(); ++r) model.stacked.col(r) *= root(weights(r), model.order());
}

}  // namespace

template <class T>
void Constraints<T>::project(Factors<T>& model) const {
  for (int mode = 0; mode < model.order(); ++mode) {
    if (on(mode)) on(mode)->project(model[mode]);
  }
}

template <class T>
Mat<T> Constraints<T>::movable(const Factors<T>& model, const Factors<T>& descent) const {
  Mat<T> result = Mat<T>::Ones(model.stacked.rows(), model.rank());
  for (int mode = 0; mode < model.order(); ++mode) {
    if (on(mode)) on(mode)->hold(model[mode], descent[mode], model.part(result, mode));
  }
  return result;
}

template <class T>
void Constraints<T>::average_tied(Factors<T>& step) const {
  if (!tied_) return;
  for (int mode = 1; mode < step.order(); ++mode) step[0] += step[mode];
  step[0] /= step.order();
  copy_to_tied(step, 0);
}

template <class T>
void Constraints<T>::copy_to_tied(Factors<T>& model, int mode) const {
  if (!tied_) return;
  for (int other = 0; other < model.order(); ++other) {
    if (other != mode) model[other] = model[mode];
  }
}

template <class T>
void Constraints<T>::make_start(Factors<T>& model) const {
  for (int mode = 0; mode < model.order(); ++mode) {
    if (on(mode)) on(mode)->make_start(model[mode]);
  }
  copy_to_tied(model, 0);
}

// An even number of a term's columns may change sign. Each term takes the signs that lose least to
// projection.
template <class T>
void Constraints<T>::choose_signs(Factors<T>& model) const {
  Factors<T> as_given = model;
  Factors<T> negated = model;
  negated.stacked *= -1;
  project(as_given);
  project(negated);
  for (Index r = 0; r < model.rank(); ++r) {
    // The best choice for the modes so far, among those with an even and with an odd number of changes.
    struct Choice {
      double kept;
      std::vector<int> negated_modes;
    };
    Choice even{1, {}};
    Choice odd{0, {}};
    for (int mode = 0; mode < model.order(); ++mode) {
      const double if_same = as_given[mode].col(r).norm();
      const double if_changed = negated[mode].col(r).norm();
      const auto better = [&](Choice same, Choice changed) {
        same.kept *= if_same;
        changed.kept *= if_changed;
        changed.negated_modes.push_back(mode);
        return changed.kept > same.kept ? changed : same;
      };
      Choice next_even = better(even, odd);
      odd = better(odd, even);
      even = std::move(next_even);
    }
    for (int mode : even.negated_modes) model[mode].col(r) *= -1;
  }
}

template <class T>
Factors<T> Constraints<T>::impose(Team& team, const Data<T>& data, Factors<T> model) const {
  if (tie_modes()) symmetrise(team, data, model);
  if (restrict_a_mode()) {
    const double squared_norm = std::real(model.term_gram().sum());
    choose_signs(model);
    project(model);
    model.shrink_to(squared_norm);  // terms that cancelled no longer do
  }
  return model;
}

template class Constraints<double>;
template class Constraints<Complex>;

}  // namespace jennrich::cp
