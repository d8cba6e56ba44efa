// Leading eigenpairs by restarted block Lanczos. One product with a block may be a whole pass over the data,
// so the blocks are wide and the products few.
#include <cmath>

#include "jennrich/whiten.hpp"
#include "linalg/multiply.hpp"
#include "linalg/solvers.hpp"

namespace jennrich {
namespace {

using Block = RowMat<double>;

constexpr Index kBlocksBeforeRestart = 5;
// Milliseconds of work in the widest blocks, and a reading of the clock is lost in it in the narrowest.
constexpr Index kRowsBetweenCheckpoints = 1024;

Index block_width(Index size, Index count) { return std::min(size, count + std::max<Index>(4, count / 8)); }

Block times(Team& team, const Operand<double>& block, const Mat<double>& mix) {
  Block result(block.values.rows, mix.cols());
  multiply(&team, block, mix, result);
  return result;
}

class KrylovSpace {
 public:
  explicit KrylovSpace(Team& team) : team_(team) {}

  Index n_blocks() const { return static_cast<Index>(blocks_.size()); }
  const Block& newest() const { return blocks_.back(); }

  // Adds the directions of `block` that are longer than `noise`. It has had the space taken out of it once.
  bool extend(Block block, double noise) {
    for (int round = 0; round < 2; ++round) {
      const auto [squares, axes] = hermitian_eigen(product(&team_, block.transpose(), block));
      const Index kept = (squares.array() > std::max(noise * noise, 1e-13 * squares[0])).count();
      if (kept == 0) return false;
      block = times(team_, block,
                    axes.leftCols(kept) * squares.head(kept).cwiseSqrt().cwiseInverse().asDiagonal());
      // A well-conditioned block that lost little to cancellation is orthogonal already.
      if (round == 1 || squares[kept - 1] > std::max(1e-4 * squares[0], 1e18 * noise * noise)) break;
      take_out_of(block);
      noise = 0.1;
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

  Eigensystem<double, double> ritz_pairs() const { return hermitian_eigen(projected_); }

  Block combine(const Mat<double>& coefficients) const {
    Block result(newest().rows(), coefficients.cols());
    Index row = 0;
    for (const Block& block : blocks_) {
      multiply(&team_, block, coefficients.middleRows(row, block.cols()), result,
               row == 0 ? Update::kAssign : Update::kAdd);
      row += block.cols();
    }
    return result;
  }

  void restart(const Eigensystem<double, double>& ritz, Index width) {
    Block kept = combine(ritz.vectors.leftCols(width));
    blocks_.clear();
    blocks_.push_back(std::move(kept));
    projected_ = ritz.values.head(width).asDiagonal();
  }

 private:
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
  Random random(options.seed);
  Block block(size, width);
  const Index given = std::min(options.start.shape[1], width);
  require(given == 0 || options.start.shape[0] == size, "start must have ", size, " rows, but has ",
          options.start.shape[0]);
  const double spread = 1 / std::sqrt(static_cast<double>(size));
  for (Index i = 0; i < size; ++i) {
    if (i % kRowsBetweenCheckpoints == 0) checkpoint();
    // The trace of noise keeps the block's rank full whatever the guess.
    for (Index j = 0; j < width; ++j) {
      block(i, j) =
          j < given ? options.start(i, j) + 1e-4 * spread * random.centred() : spread * random.centred();
    }
  }
  return block;
}

Eigenpairs package(const Col<double>& values, const Block& vectors, bool converged) {
  Eigenpairs result{to_vector(values), Matrix<double>({vectors.rows(), vectors.cols()}), converged};
  Eigen::RowVectorXd highest = vectors.row(0), lowest = highest;
  for (Index i = 1; i < vectors.rows(); ++i) {
    highest = highest.cwiseMax(vectors.row(i)), lowest = lowest.cwiseMin(vectors.row(i));
  }
  const Eigen::RowVectorXd signs = (highest + lowest).unaryExpr([](double x) { return x < 0 ? -1.0 : 1.0; });
  as_eigen(result.vectors) = vectors * signs.asDiagonal();
  return result;
}

// `leftover` is what the last product left outside the space.
double largest_residual(Team& team, const Block& leftover, const Eigensystem<double, double>& ritz,
                        Index count) {
  const Block residuals = times(team, leftover, ritz.vectors.bottomLeftCorner(leftover.cols(), count));
  team.checkpoint();
  return residuals.colwise().norm().maxCoeff() / std::max(ritz.values.cwiseAbs().maxCoeff(), 1e-300);
}

void check_count(Index size, Index count) {
  require(1 <= count && count <= size, "rank must be between 1 and the matrix's size, ", size, ", but is ",
          count);
}

// Of a matrix that must be finite and symmetric.
Mat<double> checked_copy(MatrixView<double> matrix) {
  // Strips this narrow stay in the cache while they are read across the grain.
  const Blocks strips{matrix.shape[0], 32};
  Mat<double> dense(strips.total, strips.total);
  double largest = 0, asymmetry = 0;
  for (Index strip = 0; strip < strips.count(); ++strip) {
    checkpoint();
    const Index first = strips.begin(strip), end = strips.end(strip);
    for (Index i = 0; i < strips.total; ++i) {
      for (Index j = first; j < end; ++j) dense(i, j) = matrix(i, j);
    }
    const auto columns = dense.middleCols(first, end - first);
    require(columns.allFinite(), "the matrix must be finite, but holds NaN or infinity");
    const auto mirrored = dense.block(first, 0, end - first, end);
    largest = std::max(largest, columns.cwiseAbs().maxCoeff());
    asymmetry = std::max(asymmetry, (mirrored - columns.topRows(end).transpose()).cwiseAbs().maxCoeff());
  }
  require(asymmetry <= 1e-6 * largest,
          "the matrix must be symmetric; average it with its transpose if it only nearly is");
  return dense;
}

Eigenpairs lanczos(Team& team, const SymmetricOperator& matrix, Index count, const EigenOptions& options) {
  const Index size = matrix.size, width = block_width(size, count);
  require_memory(8.0 * size * width * (kBlocksBeforeRestart + 2), "the eigensolver");
  KrylovSpace space(team);
  space.extend(width == size ? Block::Identity(size, size) : starting_block(size, width, options), 0);
  double unit = 0;  // products are divided by it, so that their squares neither overflow nor vanish
  for (int products = 1;; ++products) {
    team.checkpoint();
    Block image(size, space.newest().cols());
    matrix.apply(view_of(space.newest()), image.data());
    team.checkpoint();
    if (products == 1) unit = image.cwiseAbs().maxCoeff();
    if (unit == 0) unit = 1;
    image /= unit;
    team.checkpoint();
    const double length = std::sqrt(sum_of_squares(image.data(), image.size()));
    require(std::isfinite(length), "the matrix must be finite, but a product with it holds NaN or infinity");
    space.absorb(image);

    const auto answer = [&](const Eigensystem<double, double>& ritz, bool converged) {
      return package(unit * ritz.values.head(count), space.combine(ritz.vectors.leftCols(count)), converged);
    };
    const bool last = products >= options.max_products, full = space.n_blocks() == kBlocksBeforeRestart;
    if (last || full || options.tol > 0) {
      const auto ritz = space.ritz_pairs();
      const bool converged = options.tol > 0 && largest_residual(team, image, ritz, count) <= options.tol;
      if (converged || last) return answer(ritz, converged);
      if (full) space.restart(ritz, width);
    }
    if (!space.extend(std::move(image), 1e-11 * length)) return answer(space.ritz_pairs(), true);
  }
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
  require_memory(16.0 * size * size, "the eigensolver");
  Team team(options.execution);
  const Mat<double> dense = checked_copy(matrix);
  const Index width = block_width(size, count);
  if (size > (kBlocksBeforeRestart + 1) * width) {
    const auto apply = [&](MatrixView<double> block, double* image) {
      multiply(&team, dense, block, Eigen::Map<Block>(image, size, block.shape[1]));
    };
    // Without a gap in the spectrum, iterating may cost more than the dense solver, so it gets no more time.
    EigenOptions limited = options;
    const double affordable = 3.0 * size * size / (width * (size + 100.0 * width));
    if (options.tol > 0)
      limited.max_products = static_cast<int>(std::min<double>(options.max_products, affordable));
    Eigenpairs pairs = lanczos(team, {size, apply}, count, limited);
    if (pairs.converged || limited.max_products == options.max_products) return pairs;
  }
  const auto [values, vectors] = hermitian_eigen(dense);
  return package(values.head(count), vectors.leftCols(count), true);
}

}  // namespace jennrich
