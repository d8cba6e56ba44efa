#include "cp/refine/normal_matrix.hpp"

namespace jennrich::cp {

template <class T>
NormalMatrix<T>::NormalMatrix(Team& team, const Data<T>& data, const Factors<T>& model, double damping)
    : team_(team), gaps_(data.gaps()), model_(model), grams_(model.grams()), modes_(model.order()) {
  // Of the mean diagonal. It keeps a tiny term from taking a step far larger than itself.
  constexpr double kFloor = 1e-2;
  for (int mode = 0; mode < model.order(); ++mode) {
    Mode& own = modes_[mode];
    own.offset = model.offset(mode);
    own.length = model.shape[mode];
    own.block = gram_of_others(grams_, mode);
    own.ridge = own.block.diagonal().real();
    own.ridge = damping * (own.ridge.array() + kFloor * own.ridge.mean());
    own.block.diagonal() += own.ridge.template cast<T>();
    own.inverse = inverse_of_gram(own.block);
    own.overlap.resize(model.rank(), model.rank());
  }
}

// How the direction changes `gram_of_others`, on one side: the product rule, a mode at a time.
template <class T>
void NormalMatrix<T>::couple(int mode) {
  const int order = model_.order();
  const int a = mode_after(mode, 1, order);
  const int b = mode_after(mode, 2, order);
  coupling_ = modes_[a].overlap.cwiseProduct(grams_[b]) + modes_[b].overlap.cwiseProduct(grams_[a]);
  if (order == 3) return;
  Mat<T> grams_so_far = grams_[a].cwiseProduct(grams_[b]);
  for (int step = 3; step < order; ++step) {
    const int c = mode_after(mode, step, order);
    coupling_ = coupling_.cwiseProduct(grams_[c]) + modes_[c].overlap.cwiseProduct(grams_so_far);
    grams_so_far.array() *= grams_[c].array();
  }
}

template <class T>
void NormalMatrix<T>::apply_without_gaps(const Mat<T>& direction, Mat<T>& image) {
  for (Mode& own : modes_) {
    multiply(&team_, own.part(direction).transpose(), conjugate(own.part(model_.stacked)), own.overlap);
  }
  for (int mode = 0; mode < model_.order(); ++mode) {
    const Mode& own = modes_[mode];
    couple(mode);
    multiply(&team_, own.part(direction), own.block, own.part(image));
    multiply(&team_, own.part(model_.stacked), coupling_, own.part(image), Update::kAdd);
  }
}

template <class T>
void NormalMatrix<T>::apply(const Mat<T>& direction, Mat<T>& image) {
  apply_without_gaps(direction, image);
  if (gaps_) gaps_->subtract_normal_product(team_, model_, direction, image);
}

template <class T>
void NormalMatrix<T>::precondition(const Mat<T>& direction, Mat<T>& image) const {
  for (const Mode& own : modes_) multiply(&team_, own.part(direction), own.inverse, own.part(image));
  if (gaps_) image.array().colwise() /= gaps_->observed_fractions().array().template cast<T>();
}

template <class T>
double NormalMatrix<T>::damping_energy(const Mat<T>& direction) const {
  double energy = 0;
  for (const Mode& own : modes_) energy += own.part(direction).colwise().squaredNorm().dot(own.ridge);
  return energy;
}

template class NormalMatrix<double>;
template class NormalMatrix<Complex>;

}  // namespace jennrich::cp
