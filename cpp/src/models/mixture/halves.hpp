// The best cut of each of many spherical components. A cut touches only its own component's rows.
#pragma once

#include <cstdint>

#include "models/mixture/mixture.hpp"

namespace jennrich {

/// Row j describes component j's cut. One that has none has a fraction of zero.
struct Halves {
  RowMat<double> first_means;
  RowMat<double> second_means;
  RowMat<double> variances;  ///< Of the first half and the second.
  Col<double> fractions;     ///< Of the rows' weight, in the first half.
};

/// `labels` give each row's component. No half gets fewer than `least_rows`.
Halves halve_components(const Components& components, const Chunk& chunk, VectorView<std::int32_t> labels,
                        Index least_rows, const Execution& execution);

}  // namespace jennrich
