// Leading eigenpairs by restarted block Lanczos. One product with a block may be a whole pass over the data,
// so the blocks are wide and the products few.
#include <cmath>

#include "jennrich/whiten.hpp"
#include "linalg/multiply.hpp"
#include "linalg/rounding.hpp"
#include "linalg/solvers.hpp"

namespace jennrich {
namespace {

using Block = RowMat<double>;
using RitzPairs = Eigensystem<double, double>;

// Bounds the memory, and the projected eigenproblem, whose cost grows as the cube of this.
constexpr Index kBlocksBeforeRestart = 5;
// Milliseconds of work in the widest blocks, and a reading of the clock is lost in it in the narrowest.
constexpr Index kRowsBetweenCheckpoints = 1024;

// Orthonormalising through a Gram matrix is off by epsilon over the least squared length, relative to the
// longest. Below this ratio it is done twice.
constexpr double kWellConditioned = 1e-4;
// So the space is orthogonal to within epsilon over that ratio. What a product leaves outside it is rounding,
// unless it is a few times as long.
constexpr double kLeakage = 4 * kEpsilon / kWellConditioned;

// Spare columns widen the gap that sets the rate of convergence.
Index block_width(Index size, Index count) { return std::min(size, count + std::max<Index>(4, count / 8)); }

Block times(Team& team, const Block& block, const Mat<double>& mix) {
  Block result(block.rows(), mix.cols());
  multiply(&team, block, mix, result);
  return result;
}

// Orthonormal blocks, and the matrix projected onto them.
class KrylovSpace {
 public:
  explicit KrylovSpace(Team& team) : team_(team) {}

  bool is_full() const { return static_cast<Index>(blocks_.size()) == kBlocksBeforeRestart; }
  const Block& newest() const { return blocks_.back(); }
  RitzPairs ritz_pairs() const { return hermitian_eigen(projected_); }

  // Adds the directions of `block`, which had `full_norm` before the space was taken out of it. False if
  // they are all rounding.
  bool extend(Block block, double full_norm) {
    // A unit vector that shrinks to this when the space is taken out again was mostly rounding.
    constexpr double kLeastSurviving = 0.1;
    const Col<double> squares = orthonormalise(block, kLeakage * full_norm);
    if (squares.size() == 0) return false;
    if (squares.minCoeff() <= kWellConditioned * std::max(squares[0], full_norm * full_norm)) {
      take_out_of(block);
      if (orthonormalise(block, kLeastSurviving).size() == 0) return false;
    }
    blocks_.push_back(std::move(block));
    return true;
  }

  // Records the product with the newest block, and leaves in it what lies outside the space.
  void absorb(Block& image) {
    const Mat<double> overlap = take_out_of(image);
    projected_.conservativeResize(overlap.rows(), overlap.rows());
    projected_.rightCols(overlap.cols()) = overlap;
    projected_.bottomRows(overlap.cols()) = overlap.transpose();
  }

  Block ritz_vectors(const RitzPairs& ritz, Index count) const {
    Block result(newest().rows(), count);
    Index row = 0;
    for (const Block& block : blocks_) {
      const Update update = row == 0 ? Update::kAssign : Update::kAdd;
      multiply(&team_, block, ritz.vectors.block(row, 0, block.cols(), count), result, update);
      row += block.cols();
    }
    return result;
  }

  // Keeps only the leading Ritz vectors.
  void restart(const RitzPairs& ritz, Index width) {
    Block kept = ritz_vectors(ritz, width);
    blocks_.clear();
    blocks_.push_back(std::move(kept));
    projected_ = ritz.values.head(width).asDiagonal();
  }

 private:
  // Keeps the directions that are longer than `least_length`, and returns their squared lengths, descending.
  Col<double> orthonormalise(Block& block, double least_length) const {
    const auto [squares, axes] = hermitian_eigen(product(&team_, block.transpose(), block));
    const Index kept =
        (squares.array() > std::max(least_length * least_length, kResolution * squares[0])).count();
    if (kept == 0) return {};
    block =
        times(team_, block, axes.leftCols(kept) * squares.head(kept).cwiseSqrt().cwiseInverse().asDiagonal());
    return squares.head(kept);
  }

  // Block Gram-Schmidt. Returns the coefficients.
  Mat<double> take_out_of(Block& target) const {
    Mat<double> overlap(0, target.cols());
    for (const Block& block : blocks_) {
      overlap.conservativeResize(overlap.rows() + block.cols(), Eigen::NoChange);
      multiply(&team_, block.transpose(), target, overlap.bottomRows(block.cols()));
      multiply(&team_, block, overlap.bottomRows(block.cols()), target, Update::kSubtract);
    }
    return overlap;
  }

  Team& team_;
  std::vector<Block> blocks_;
  Mat<double> projected_;
};

Block starting_block(Index size, Index width, const EigenOptions& options) {
  // A trace of noise keeps the block's rank full whatever the guess. Its square stands well above
  // kResolution.
  constexpr double kTrace = 1e-4;
  if (width == size) return Block::Identity(size, size);
  const Index given = std::min(options.start.shape[1], width);
  require(given == 0 || options.start.shape[0] == size, "start must have ", size, " rows, but has ",
          options.start.shape[0]);
  Random random(options.seed);
  const double spread = 1 / std::sqrt(static_cast<double>(size));
  Block block(size, width);
  for (Index i = 0; i < size; ++i) {
    if (i % kRowsBetweenCheckpoints == 0) checkpoint();
    for (Index j = 0; j < given; ++j) block(i, j) = options.start(i, j) + kTrace * spread * random.centred();
    for (Index j = given; j < width; ++j) block(i, j) = spread * random.centred();
  }
  return block;
}

// With the largest entry of each column positive.
Matrix<double> with_standard_signs(const Block& vectors) {
  Eigen::RowVectorXd highest = vectors.row(0);
  Eigen::RowVectorXd lowest = highest;
  for (Index i = 1; i < vectors.rows(); ++i) {
    highest = highest.cwiseMax(vectors.row(i));
    lowest = lowest.cwiseMin(vectors.row(i));
  }
  const Eigen::RowVectorXd signs = (highest + lowest).unaryExpr([](double x) { return x < 0 ? -1.0 : 1.0; });
  return to_matrix(vectors * signs.asDiagonal());
}

// For pairs that are exact but for rounding.
Eigenpairs exact_pairs(const Col<double>& values, const Block& vectors) {
  return {to_vector(values), with_standard_signs(vectors), /*converged=*/true,
          Vector<double>({values.size()})};
}

// The norms of M v - value v. Only the newest block's product leaves the space, and `outside` is that part.
Col<double> residual_norms(Team& team, const Block& outside, const RitzPairs& ritz, Index count) {
  // In pieces that stay in cache, and never as a whole block.
  const Blocks pieces{outside.rows(), kRowsBetweenCheckpoints};
  const Mat<double> mix = ritz.vectors.bottomLeftCorner(outside.cols(), count);
  Eigen::RowVectorXd squares = Eigen::RowVectorXd::Zero(count);
  for (Index piece = 0; piece < pieces.count(); ++piece) {
    team.checkpoint();
    const auto rows = outside.middleRows(pieces.begin(piece), pieces.length(piece));
    squares += product(&team, rows, mix).colwise().squaredNorm();
  }
  return squares.cwiseSqrt().transpose();
}

Eigenpairs lanczos(Team& team, const SymmetricOperator& matrix, Index count, const EigenOptions& options) {
  const Index size = matrix.size;
  const Index width = block_width(size, count);
  require_memory(1.0 * sizeof(double) * size * width * (kBlocksBeforeRestart + 2), "the eigensolver");
  KrylovSpace space(team);
  space.extend(starting_block(size, width, options), /*full_norm=*/0);
  double unit = 0;  // products are divided by it, so that their squares neither overflow nor vanish
  for (int n_products = 1;; ++n_products) {
    team.checkpoint();
    Block image(size, space.newest().cols());
    matrix.apply(view_of(space.newest()), image.data());
    team.checkpoint();
    if (n_products == 1) unit = image.cwiseAbs().maxCoeff();
    if (unit == 0) unit = 1;
    image /= unit;
    team.checkpoint();
    const double full_norm = std::sqrt(sum_of_squares(image.data(), image.size()));
    require(std::isfinite(full_norm),
            "the matrix must be finite, but a product with it holds NaN or infinity");
    space.absorb(image);

    const bool is_last = n_products >= options.max_products;
    const bool may_stop = is_last || options.tol > 0;
    const RitzPairs ritz = may_stop || space.is_full() ? space.ritz_pairs() : RitzPairs{};
    if (may_stop) {
      const Col<double> residuals = residual_norms(team, image, ritz, count);
      const double enough = options.tol * ritz.values.cwiseAbs().maxCoeff();
      const bool converged = options.tol > 0 && residuals.maxCoeff() <= enough;
      if (converged || is_last) {
        return {to_vector(unit * ritz.values.head(count)),
                with_standard_signs(space.ritz_vectors(ritz, count)), converged, to_vector(unit * residuals)};
      }
    }
    if (space.is_full()) space.restart(ritz, width);
    if (!space.extend(std::move(image), full_norm)) break;
  }
  // Products no longer leave the space.
  const RitzPairs ritz = space.ritz_pairs();
  return exact_pairs(unit * ritz.values.head(count), space.ritz_vectors(ritz, count));
}

void check_count(Index size, Index count) {
  require(1 <= count && count <= size, "rank must be between 1 and the matrix's size, ", size, ", but is ",
          count);
}

// Of a matrix that must be finite and symmetric.
Mat<double> checked_copy(MatrixView<double> matrix) {
  // Strips this narrow stay in the cache while they are read across the grain.
  constexpr Index kStrip = 32;
  // The matrix may have been summed in float32.
  constexpr double kMostAsymmetry = 10.0 * std::numeric_limits<float>::epsilon();
  const Index size = matrix.shape[0];
  Mat<double> dense(size, size);
  double largest = 0;
  double asymmetry = 0;
  for (Index first = 0; first < size; first += kStrip) {
    checkpoint();
    const Index end = std::min(first + kStrip, size);
    for (Index i = 0; i < size; ++i) {
      for (Index j = first; j < end; ++j) dense(i, j) = matrix(i, j);
    }
    const auto columns = dense.middleCols(first, end - first);
    require(columns.allFinite(), "the matrix must be finite, but holds NaN or infinity");
    const auto mirrored = dense.block(first, 0, end - first, end);
    largest = std::max(largest, columns.cwiseAbs().maxCoeff());
    asymmetry = std::max(asymmetry, (mirrored - columns.topRows(end).transpose()).cwiseAbs().maxCoeff());
  }
  require(asymmetry <= kMostAsymmetry * largest,
          "the matrix must be symmetric; average it with its transpose if it only nearly is");
  return dense;
}

// How many steps of Lanczos take as long as the dense solver.
double products_per_dense_solve(Index size, Index width) {
  // In multiply-adds: the solver's for each size^3, and a step's upkeep of the space for each size * width^2.
  constexpr double kSolverCost = 3;
  constexpr double kUpkeepCost = 100;
  return kSolverCost * size * size / (width * (size + kUpkeepCost * width));
}

}  // namespace

Eigenpairs leading_eigenpairs(const SymmetricOperator& matrix, Index count, const EigenOptions& options) {
  check_count(matrix.size, count);
  require(bool(matrix.apply), "the operator has no apply function");
  Team team(options.execution);
  return lanczos(team, matrix, count, options);
}

Eigenpairs leading_eigenpairs(MatrixView<double> matrix, Index count, const EigenOptions& options) {
  const Index size = matrix.shape[0];
  require(size == matrix.shape[1], "the matrix must be square, but is ", size, " x ", matrix.shape[1]);
  check_count(size, count);
  require_memory(2.0 * sizeof(double) * size * size, "the eigensolver");
  Team team(options.execution);
  const Mat<double> dense = checked_copy(matrix);
  const Index width = block_width(size, count);
  const bool outgrows_space = size > (kBlocksBeforeRestart + 1) * width;
  if (outgrows_space) {
    const auto apply = [&](MatrixView<double> block, double* image) {
      multiply(&team, dense, block, Eigen::Map<Block>(image, size, block.shape[1]));
    };
    // Without a gap in the spectrum, iterating may cost more than the dense solver, so it gets no more time.
    EigenOptions limited = options;
    if (options.tol > 0) {
      limited.max_products =
          static_cast<int>(std::min<double>(options.max_products, products_per_dense_solve(size, width)));
    }
    Eigenpairs pairs = lanczos(team, {size, apply}, count, limited);
    if (pairs.converged || limited.max_products == options.max_products) return pairs;
  }
  const auto [values, vectors] = hermitian_eigen(dense);
  return exact_pairs(values.head(count), vectors.leftCols(count));
}

}  // namespace jennrich
