#pragma once

#include <vector>

#include "moments/panel.hpp"

namespace jennrich {

/// A block-diagonal map from a row's features to the coordinates whose moments are taken.
class Projection {
 public:
  /// Appends `n_features` features, times `basis` unless it is null. Errors call the basis `name`.
  void add_block(Index n_features, MatrixView<double> basis, const char* name);

  Index n_features() const { return n_features_; }
  Index n_features(Index block) const { return blocks_[block].n_features; }
  /// The number of coordinates.
  Index width() const { return width_; }
  Index width(Index block) const { return blocks_[block].width; }
  /// In multiply-adds a row.
  Index cost() const { return cost_; }
  bool is_identity() const { return cost_ == 0; }

  /// Puts the coordinates of `source` in `target`, after its first `kept` observations.
  void apply(const Panel<double>& source, Panel<double>& target, Index kept) const;
  /// Writes the coordinates of (from - to). A null `to` is the origin.
  void difference(const double* from, const double* to, double* result) const;

  bool operator==(const Projection& other) const { return blocks_ == other.blocks_; }

 private:
  struct Block {
    Index first_feature, n_features;
    Index first_coordinate, width;
    Matrix<double> basis;  ///< Empty for the identity.

    bool operator==(const Block& other) const;
  };

  std::vector<Block> blocks_;
  Index n_features_ = 0, width_ = 0, cost_ = 0;
};

}  // namespace jennrich
