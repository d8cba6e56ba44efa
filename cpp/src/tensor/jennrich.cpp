// One pencil is fragile: noise mixes the eigenvectors of eigenvalues that happen to lie close. So each pencil
// is trusted only to separate its well-spaced groups of eigenvalues, and each group gets a new pencil of its
// own (after Evert, Vandecappelle and De Lathauwer's generalised eigenspace decomposition).
#include "tensor/jennrich.hpp"

#include <numeric>

namespace jennrich {
namespace {

using Group = std::vector<Index>;

// Single linkage: cuts the longest edges of the minimum spanning tree. Points at distance zero stay together.
template <class Distance>
std::vector<Group> separate(Index count, Distance distance) {
  Col<double> edge = Col<double>::Constant(count, HUGE_VAL);
  std::vector<Index> parent(count, 0), joined{0};
  std::vector<bool> in_tree(count, false);
  while (Index(joined.size()) < count) {
    const Index last = joined.back();
    in_tree[last] = true;
    Index nearest = -1;
    for (Index i = 0; i < count; ++i) {
      if (in_tree[i]) continue;
      if (const double d = distance(last, i); d < edge[i]) edge[i] = d, parent[i] = last;
      if (nearest < 0 || edge[i] < edge[nearest]) nearest = i;
    }
    joined.push_back(nearest);
  }
  const double shortest_cut = edge[descending_order(edge)[std::min(count - 1, 1 + count / 6)]];
  std::vector<Group> groups;
  std::vector<std::size_t> group_of(count);
  for (Index i : joined) {
    const bool cut = i == 0 || (edge[i] >= shortest_cut && edge[i] > 1e-13);
    group_of[i] = cut ? groups.size() : group_of[parent[i]];
    if (cut) groups.emplace_back();
    groups[group_of[i]].push_back(i);
  }
  return groups;
}

// The distance between eigenvalues as directions (1, value), so that a huge one is not far from its negative.
template <class T>
double chordal_distance(Complex a, Complex b) {
  if constexpr (!kIsComplex<T>) a = {a.real(), std::abs(a.imag())}, b = {b.real(), std::abs(b.imag())};
  return std::sqrt(std::norm(a - b) / ((1 + std::norm(a)) * (1 + std::norm(b))));
}

template <class T>
auto slices_of(const Tensor<T>& tensor) {
  return Eigen::Map<const RowMat<T>>(tensor.data(), tensor.shape()[0], tensor.shape()[1] * tensor.shape()[2]);
}

// Random mixtures of the slices, drawn towards the strong ones, which hold the least noise for their size.
template <class T>
Mat<T> mix_slices(const Tensor<T>& tensor, Index count, int boost, Random& random) {
  const auto slices = slices_of(tensor);
  Mat<T> mix = random_matrix<T>(slices.rows(), count, random);
  for (int step = 0; step < boost; ++step) {
    mix = orthonormal_basis(product(nullptr, conjugate(slices), product(nullptr, slices.transpose(), mix)));
  }
  return product(nullptr, slices.transpose(), mix);
}

// Bases for the last two modes in which the slices are block diagonal, with the maps that take the tensor
// there.
template <class T>
struct Split {
  std::vector<Group> groups;
  std::array<Mat<T>, 2> bases, maps;
  bool complex_pair = false;
};

template <class T>
Split<T> split_general(const Tensor<T>& tensor, int attempt, Random& random) {
  const Index size = tensor.shape()[1];
  Mat<T> pencil = mix_slices(tensor, 2, attempt == 0 ? 2 : 0, random);
  // Any two matrices of the plane have the same eigenvectors. Orthogonal ones spread the eigenvalues best.
  pencil /= pencil.col(0).norm();
  pencil.col(1) -= pencil.col(0) * pencil.col(0).dot(pencil.col(1));
  if (!(pencil.col(1).norm() > 1e-13)) return {};
  pencil.col(1).normalize();
  // A random turn keeps the matrix to be inverted from being singular by the tensor's design.
  const double turn = random.centred() / 4;
  const Mat<T> a = (pencil.col(1) - turn * pencil.col(0)).reshaped(size, size).transpose();
  const Mat<T> b = (pencil.col(0) + turn * pencil.col(1)).reshaped(size, size).transpose();
  const Mat<T> ratio = product(nullptr, a, inverse(b));
  if (!ratio.allFinite()) return {};
  const auto eigen = general_eigen(ratio);
  if (eigen.values.size() == 0) return {};

  Split<T> split;
  split.complex_pair = !kIsComplex<T> && eigen.values.imag().cwiseAbs().maxCoeff() > 0;
  split.groups =
      separate(size, [&](Index i, Index j) { return chordal_distance<T>(eigen.values[i], eigen.values[j]); });
  const auto adopt = [&](int side, Mat<T> vectors) {
    for (const Group& group : split.groups)
      vectors(Eigen::all, picks(group)) = orthonormal_basis<T>(vectors(Eigen::all, picks(group)));
    split.maps[side] = inverse(vectors).transpose();
    split.bases[side] = std::move(vectors);
    return split.maps[side].allFinite();
  };
  if (!adopt(0, eigen.vectors) || !adopt(1, product(nullptr, b.transpose(), split.maps[0])))
    split.groups.clear();
  return split;
}

Split<double> split_orthogonal(const Tensor<double>& tensor, int, Random& random) {
  const Index size = tensor.shape()[1];
  const auto eigen =
      hermitian_eigen<double>(mix_slices(tensor, 1, 0, random).normalized().reshaped(size, size));
  return {separate(size, [&](Index i, Index j) { return std::abs(eigen.values[i] - eigen.values[j]); }),
          {eigen.vectors, eigen.vectors},
          {eigen.vectors, eigen.vectors}};
}

// The factors of the last two modes, each size x size.
template <class T, class Splitter>
std::array<Mat<T>, 2> diagonalise(Team& team, const Tensor<T>& tensor, Splitter splitter, Random& random,
                                  bool& complex_pair) {
  constexpr int kPencils = 4;
  const Index size = tensor.shape()[1];
  Split<T> split;
  for (int attempt = 0; size > 1 && split.groups.size() < 2 && attempt < kPencils; ++attempt) {
    team.checkpoint();
    split = splitter(tensor, attempt, random);
  }
  if (split.groups.size() < 2) {
    complex_pair |= split.complex_pair;
    if (!split.groups.empty()) return split.bases;
    // The slices are multiples of one matrix, and any factorisation of it will do.
    if (size == 1) return {Mat<T>::Ones(1, 1), Mat<T>::Ones(1, 1)};
    return {Mat<T>::Identity(size, size), mix_slices(tensor, 1, 1, random).reshaped(size, size)};
  }
  for (const Group& group : split.groups) {
    if (group.size() == 1) continue;
    const auto columns = [&](const Mat<T>& matrix) { return Mat<T>(matrix(Eigen::all, picks(group))); };
    const Tensor<T> half = mode_product<T>(team, tensor.view(), 1, columns(split.maps[0]));
    const Tensor<T> block = mode_product<T>(team, half.view(), 2, columns(split.maps[1]));
    const auto within = diagonalise(team, block, splitter, random, complex_pair);
    for (int side = 0; side < 2; ++side) {
      split.bases[side](Eigen::all, picks(group)) =
          product(nullptr, columns(split.bases[side]), within[side]);
    }
  }
  return split.bases;
}

template <class T, class Attempt>
AlgebraicFit<T> best_of(int attempts, double squared_norm, Attempt attempt) {
  AlgebraicFit<T> best = attempt();
  while (--attempts > 0 && !(best.squared_error <= kExact * squared_norm)) {
    AlgebraicFit<T> next = attempt();
    if (!(next.squared_error >= best.squared_error)) best = std::move(next);
  }
  return best;
}

}  // namespace

template <class T>
AlgebraicFit<T> jennrich(Team& team, const Compressed<T>& compressed, Index rank, int attempts,
                         Random& random) {
  // The mode that is mixed may have dependent columns; the other two must not.
  Col<double> independence(3);
  for (int mode = 0; mode < 3; ++mode) {
    const Col<double>& spectrum = compressed.spectra[mode];
    independence[mode] = rank <= spectrum.size() ? spectrum[rank - 1] / spectrum[0] : -1;
  }
  const auto modes = descending_order(independence);
  const ModeOrder order{int(modes[2]), int(modes[1]), int(modes[0])};
  TensorView<T> leading = permuted(compressed.core.view(), order);
  leading.shape = {std::min(leading.shape[0], rank), rank, rank};
  const Tensor<T> slices = contract(leading, {}, Execution{1});
  const Fibres<T> core(compressed.core);

  return best_of<T>(attempts, core.squared_norm(), [&] {
    AlgebraicFit<T> fit;
    const auto found = diagonalise(team, slices, split_general<T>, random, fit.complex_pair);
    fit.model = Factors<T>(core.shape(), rank);
    for (int side = 0; side < 2; ++side) fit.model[order[side + 1]].topRows(rank) = found[side];
    fit.squared_error = solve_factor(team, core, fit.model, order[0]);
    // Normal equations square the condition number; solving again for what is left wins it back.
    if (fit.squared_error < 1e-8 * core.squared_norm())
      fit.squared_error = solve_factor(team, core, fit.model, order[0]);
    return fit;
  });
}

AlgebraicFit<double> jennrich_orthogonal(Team& team, const Tensor<double>& whitened, int attempts,
                                         Random& random) {
  const Fibres<double> tensor(whitened);
  return best_of<double>(attempts, tensor.squared_norm(), [&] {
    AlgebraicFit<double> fit;
    fit.model = Factors<double>(tensor.shape(), tensor.length());
    fit.model[1] = fit.model[2] = diagonalise(team, whitened, split_orthogonal, random, fit.complex_pair)[0];
    fit.squared_error = solve_factor(team, tensor, fit.model, 0);
    return fit;
  });
}

template AlgebraicFit<double> jennrich(Team&, const Compressed<double>&, Index, int, Random&);
template AlgebraicFit<Complex> jennrich(Team&, const Compressed<Complex>&, Index, int, Random&);

}  // namespace jennrich
