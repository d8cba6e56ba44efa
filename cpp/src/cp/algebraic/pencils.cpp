// One pencil is fragile: noise mixes the eigenvectors of eigenvalues that happen to lie close. So each pencil
// is trusted only to separate its well-spaced groups of eigenvalues, and each group gets a new pencil of its
// own (after Evert, Vandecappelle and De Lathauwer's generalised eigenspace decomposition).
#include "cp/algebraic/pencils.hpp"

#include "linalg/rounding.hpp"
#include "linalg/solvers.hpp"

namespace jennrich::cp {
namespace {

using Group = std::vector<Index>;

struct SpanningTree {
  std::vector<Index> points;  // each after its parent, from the root, which is point 0
  std::vector<Index> parent;
  Col<double> edge;  // to the parent; the root's is infinite
};

// By Prim's algorithm.
template <class Distance>
SpanningTree minimum_spanning_tree(Index count, Distance distance) {
  SpanningTree tree{{0}, std::vector<Index>(count, 0), Col<double>::Constant(count, HUGE_VAL)};
  std::vector<bool> in_tree(count, false);
  while (static_cast<Index>(tree.points.size()) < count) {
    const Index last = tree.points.back();
    in_tree[last] = true;
    Index nearest = -1;
    for (Index i = 0; i < count; ++i) {
      if (in_tree[i]) continue;
      if (const double length = distance(last, i); length < tree.edge[i]) {
        tree.edge[i] = length;
        tree.parent[i] = last;
      }
      if (nearest < 0 || tree.edge[i] < tree.edge[nearest]) nearest = i;
    }
    tree.points.push_back(nearest);
  }
  return tree;
}

// Single linkage, for distances of order 1. Points that only rounding sets apart stay together.
template <class Distance>
std::vector<Group> cluster(Index count, Distance distance) {
  // One gap in this many is cut: few enough to be the wide ones, and enough to keep the recursion shallow.
  constexpr Index kGapsPerCut = 6;
  const SpanningTree tree = minimum_spanning_tree(count, distance);
  const Index n_cuts = std::min(count - 1, 1 + count / kGapsPerCut);
  const double shortest_cut = tree.edge[descending_order(tree.edge)[n_cuts]];

  std::vector<Group> groups;
  std::vector<std::size_t> group_of(count);
  for (Index i : tree.points) {
    const bool is_cut = tree.edge[i] >= shortest_cut && tree.edge[i] > kResolution;
    group_of[i] = is_cut ? groups.size() : group_of[tree.parent[i]];
    if (is_cut) groups.emplace_back();
    groups[group_of[i]].push_back(i);
  }
  return groups;
}

// The distance between eigenvalues as directions (1, value), so that a huge one is not far from its negative.
// A real pencil's conjugate pairs are at distance zero, as they cannot be separated.
template <class T>
double chordal_distance(Complex a, Complex b) {
  if constexpr (!kIsComplex<T>) {
    a.imag(std::abs(a.imag()));
    b.imag(std::abs(b.imag()));
  }
  return std::sqrt(std::norm(a - b) / ((1 + std::norm(a)) * (1 + std::norm(b))));
}

// Random mixtures of the slices, one a column. Power steps draw them towards the strong slices, which hold
// the least noise for their size.
template <class T>
Mat<T> mix_slices(const Tensor<T>& tensor, Index count, int power_steps, Random& random) {
  const auto& shape = tensor.shape();
  const Eigen::Map<const RowMat<T>> slices(tensor.data(), shape[0], shape[1] * shape[2]);
  Mat<T> mix = random_matrix<T>(slices.rows(), count, random);
  for (int step = 0; step < power_steps; ++step) {
    mix = orthonormal_basis(product(nullptr, conjugate(slices), product(nullptr, slices.transpose(), mix)));
  }
  return product(nullptr, slices.transpose(), mix);
}

// Bases for the last two modes in which the slices are block diagonal, with the maps that take the tensor
// there. It has no groups if the pencil failed.
template <class T>
struct Split {
  std::vector<Group> groups;
  std::array<Mat<T>, 2> bases;
  std::array<Mat<T>, 2> maps;
  bool complex_pair = false;

  // Takes the span of each group's vectors. False if they are dependent.
  bool set_basis(int side, Mat<T> vectors) {
    for (const Group& group : groups) {
      vectors(Eigen::all, picks(group)) = orthonormal_basis<T>(vectors(Eigen::all, picks(group)));
    }
    maps[side] = inverse(vectors).transpose();
    bases[side] = std::move(vectors);
    return maps[side].allFinite();
  }
};

// With A = V Da W' and B = V Db W', the eigenvectors of A inv(B) are V, and B' inv(V') spans W.
template <class T>
Split<T> split_general(const Tensor<T>& tensor, int attempt, Random& random) {
  const Index size = tensor.shape()[1];
  // Power steps lead every draw to much the same plane, so a second attempt does without them.
  const int power_steps = attempt == 0 ? 2 : 0;
  Mat<T> pencil = mix_slices(tensor, 2, power_steps, random);
  // Any two matrices of the plane have the same eigenvectors. Orthogonal ones spread the eigenvalues best.
  pencil /= pencil.col(0).norm();
  pencil.col(1) -= pencil.col(0) * pencil.col(0).dot(pencil.col(1));
  if (!(pencil.col(1).norm() > kResolution)) return {};
  pencil.col(1).normalize();
  // A small random turn keeps B from being singular by the tensor's design.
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
      cluster(size, [&](Index i, Index j) { return chordal_distance<T>(eigen.values[i], eigen.values[j]); });
  const bool independent =
      split.set_basis(0, eigen.vectors) && split.set_basis(1, product(nullptr, b.transpose(), split.maps[0]));
  if (!independent) split.groups.clear();
  return split;
}

Split<double> split_orthogonal(const Tensor<double>& tensor, int /*attempt*/, Random& random) {
  const Index size = tensor.shape()[1];
  const Mat<double> mixture =
      mix_slices(tensor, 1, /*power_steps=*/0, random).normalized().reshaped(size, size);
  const auto eigen = hermitian_eigen(mixture);
  return {cluster(size, [&](Index i, Index j) { return std::abs(eigen.values[i] - eigen.values[j]); }),
          {eigen.vectors, eigen.vectors},
          {eigen.vectors, eigen.vectors}};
}

template <class T, class Splitter>
Diagonalisation<T> split_recursively(Team& team, const Tensor<T>& tensor, Splitter splitter, Random& random) {
  // A group that this many pencils cannot split is taken to be inseparable.
  constexpr int kMostPencils = 4;
  const Index size = tensor.shape()[1];
  if (size == 1) return {{Mat<T>::Ones(1, 1), Mat<T>::Ones(1, 1)}};

  Split<T> split;
  for (int attempt = 0; attempt < kMostPencils; ++attempt) {
    team.checkpoint();
    split = splitter(tensor, attempt, random);
    if (split.groups.size() > 1) break;
  }
  if (split.groups.empty()) {
    // The slices are multiples of one matrix, and any factorisation of it will do.
    const Mat<T> slice = mix_slices(tensor, 1, /*power_steps=*/1, random).reshaped(size, size);
    return {{Mat<T>::Identity(size, size), slice}, split.complex_pair};
  }
  if (split.groups.size() == 1) return {std::move(split.bases), split.complex_pair};

  Diagonalisation<T> result{std::move(split.bases)};
  for (const Group& group : split.groups) {
    if (group.size() == 1) continue;
    const auto columns = [&](const Mat<T>& matrix) { return Mat<T>(matrix(Eigen::all, picks(group))); };
    const Tensor<T> half = mode_product<T>(team, tensor.view(), 1, columns(split.maps[0]));
    const Tensor<T> block = mode_product<T>(team, half.view(), 2, columns(split.maps[1]));
    const Diagonalisation<T> within = split_recursively(team, block, splitter, random);
    result.complex_pair |= within.complex_pair;
    for (int side : {0, 1}) {
      Mat<T>& factor = result.factors[side];
      factor(Eigen::all, picks(group)) = product(nullptr, columns(factor), within.factors[side]);
    }
  }
  return result;
}

}  // namespace

template <class T>
Diagonalisation<T> diagonalise(Team& team, const Tensor<T>& slices, Random& random) {
  return split_recursively(team, slices, split_general<T>, random);
}

Diagonalisation<double> diagonalise_orthogonally(Team& team, const Tensor<double>& slices, Random& random) {
  return split_recursively(team, slices, split_orthogonal, random);
}

template Diagonalisation<double> diagonalise(Team&, const Tensor<double>&, Random&);
template Diagonalisation<Complex> diagonalise(Team&, const Tensor<Complex>&, Random&);

}  // namespace jennrich::cp
