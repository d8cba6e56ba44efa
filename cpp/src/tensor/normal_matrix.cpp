#include "tensor/normal_matrix.hpp"

#include "linalg/solvers.hpp"

namespace jennrich {

template <class T>
NormalMatrix<T>::NormalMatrix(Team& team, const Fibres<T>& tensor, const Factors<T>& model, double damping)
    : team_(team), tensor_(tensor), model_(model), coupling_(model.rank(), model.rank()) {
  for (int mode = 0; mode < 3; ++mode) grams_[mode] = model.gram(mode), overlaps_[mode] = coupling_;
  for (int mode = 0; mode < 3; ++mode) {
    blocks_[mode] = grams_[(mode + 1) % 3].cwiseProduct(grams_[(mode + 2) % 3]);
    const Col<double> diagonal = blocks_[mode].diagonal().real();
    // The floor keeps a tiny term from taking a step far larger than itself.
    ridges_[mode] = damping * (diagonal.array() + 1e-2 * diagonal.mean());
    blocks_[mode].diagonal() += ridges_[mode].template cast<T>();
    inverses_[mode] = inverse_of_gram(blocks_[mode]);
  }
}

template <class T>
void NormalMatrix<T>::apply_without_gaps(const Mat<T>& direction, Mat<T>& out) {
  for (int mode = 0; mode < 3; ++mode) {
    multiply(&team_, part(direction, mode).transpose(), conjugate(model_[mode]), overlaps_[mode]);
  }
  for (int mode = 0; mode < 3; ++mode) {
    const int a = (mode + 1) % 3, b = (mode + 2) % 3;
    coupling_ = overlaps_[a].cwiseProduct(grams_[b]) + overlaps_[b].cwiseProduct(grams_[a]);
    multiply(&team_, part(direction, mode), blocks_[mode], part(out, mode));
    multiply(&team_, model_[mode], coupling_, part(out, mode), Update::kAdd);
  }
}

template <class T>
void NormalMatrix<T>::apply(const Mat<T>& direction, Mat<T>& out) {
  apply_without_gaps(direction, out);
  if (tensor_.n_missing() == 0) return;
  if (model_.rank() <= 4) return subtract_missing<4>(direction, out);
  model_.rank() <= 8 ? subtract_missing<8>(direction, out) : subtract_missing<Eigen::Dynamic>(direction, out);
}

// Short rows are padded to a fixed `Width`, which keeps them in registers.
template <class T>
template <int Width>
void NormalMatrix<T>::subtract_missing(const Mat<T>& direction, Mat<T>& out) const {
  using Row = Eigen::Matrix<T, 1, Width>;
  using Rows = Eigen::Matrix<T, Eigen::Dynamic, Width, Eigen::RowMajor>;
  const Index rank = model_.rank(), second = model_.offset(1), third = model_.offset(2);
  const Rows zeros = Rows::Zero(direction.rows(), std::max<Index>(rank, Width));
  Rows at = zeros, towards = zeros;
  at.leftCols(rank) = model_.stacked, towards.leftCols(rank) = direction;
  const Blocks blocks =
      Blocks::of_work(tensor_.count(), 10.0 * (rank + 4) * tensor_.n_missing() / tensor_.count());
  PerWorker partials(team_, [&] { return zeros; });
  team_.for_each_ordered(
      blocks.count(),
      [&](Index block, int worker) {
        Rows& sums = partials[worker];
        Row pair = zeros.row(0), change = pair, along = pair;
        for (Index fibre = blocks.begin(block); fibre < blocks.end(block); ++fibre) {
          const auto begin = tensor_.missing_begin(fibre), end = tensor_.missing_end(fibre);
          if (begin == end) continue;
          const Index i = fibre / model_.shape[1], j = second + fibre % model_.shape[1];
          pair = at.row(i).cwiseProduct(at.row(j));
          change = towards.row(i).cwiseProduct(at.row(j)) + at.row(i).cwiseProduct(towards.row(j));
          along.setZero();
          for (auto k = begin; k != end; ++k) {
            const auto last = at.row(third + *k);
            const T moved = (change.cwiseProduct(last) + pair.cwiseProduct(towards.row(third + *k))).sum();
            sums.row(third + *k) += moved * pair.conjugate();
            along += moved * last.conjugate();
          }
          sums.row(i) += along.cwiseProduct(at.row(j).conjugate());
          sums.row(j) += along.cwiseProduct(at.row(i).conjugate());
        }
      },
      [&](Index, int worker) {
        out -= partials[worker].leftCols(rank);
        partials[worker].setZero();
      });
}

template <class T>
void NormalMatrix<T>::precondition(const Mat<T>& direction, Mat<T>& out) const {
  for (int mode = 0; mode < 3; ++mode)
    multiply(&team_, part(direction, mode), inverses_[mode], part(out, mode));
  if (tensor_.n_missing() > 0) out.array().colwise() /= tensor_.observed_shares().array().template cast<T>();
}

template <class T>
double NormalMatrix<T>::damping_energy(const Mat<T>& direction) const {
  double energy = 0;
  for (int mode = 0; mode < 3; ++mode)
    energy += part(direction, mode).colwise().squaredNorm().dot(ridges_[mode]);
  return energy;
}

template class NormalMatrix<double>;
template class NormalMatrix<Complex>;

}  // namespace jennrich
