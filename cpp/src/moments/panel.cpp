#include "moments/panel.hpp"

namespace jennrich {

void check_finite(const Rows& rows, Index first_row, Gaps gaps) {
  constexpr Index kRowsBetweenCheckpoints = 256;  // makes the clock's cost negligible for the narrowest rows
  for (Index row = 0; row < row_count(rows); ++row) {
    if (row % kRowsBetweenCheckpoints == 0) checkpoint();
    for (Index feature = 0; feature < feature_count(rows); ++feature) {
      const double value = entry(rows, row, feature);
      if (gaps == Gaps::kAllowed && std::isnan(value)) continue;
      require(std::isfinite(value), "the data holds ", std::isnan(value) ? "NaN" : "infinity", " at row ",
              first_row + row, ", column ", feature, "; drop or fill such rows first");
    }
  }
}

void refuse_values(const Rows& rows, Index first_row, Gaps gaps) {
  check_finite(rows, first_row, gaps);
  refuse("the data's values are too far apart for their powers to fit in a float64; rescale it");
}

Index check_rows(const Rows& rows, Index n_features, VectorView<double> weights) {
  const Index n_rows = row_count(rows);
  require(n_rows >= 0, "the number of rows must not be negative, but is ", n_rows);
  require(feature_count(rows) == n_features, "the data has ", feature_count(rows), " features, but ",
          n_features, " are expected");
  require(n_rows == 0 || std::visit([](const auto& view) { return view.data != nullptr; }, rows),
          "the data is a null pointer");
  if (!weights.data) return 0;
  require(weights.shape[0] == n_rows, "sample_weight has ", weights.shape[0], " entries, but the data has ",
          n_rows, " rows");
  Index heaviest = 0;
  for (Index row = 0; row < n_rows; ++row) {
    require(weights(row) >= 0 && weights(row) <= kLargestWeight, "sample_weight must lie between 0 and ",
            kLargestWeight, ", but entry ", row, " is ", weights(row));
    if (weights(row) > weights(heaviest)) heaviest = row;
  }
  return heaviest;
}

}  // namespace jennrich
