// The expectation step for many spherical components. A row has next to no responsibility for most of them,
// so it is measured against a few, and adds to the sums of those only.
#pragma once

#include "kernels/shortlist_kernels.hpp"
#include "models/mixture/mixture.hpp"

namespace jennrich {

/// For each row, some components. Negative entries and repeats are skipped.
using Shortlists = MatrixView<std::int32_t>;

/// As `expectation` for the `Spherical` family, with a log-likelihood that is a lower bound.
///
/// Each row is measured against its `known` shortlist. Without those, a single-precision matrix product finds
/// all components that could matter to it. A search passes `ranked`, which gets the kShortlist likeliest for
/// each row, in order; the rows then meet no others.
Expectation truncated_expectation(const Mixture& mixture, const Chunk& chunk, Shortlists known,
                                  std::int32_t* ranked, const Execution& execution);

}  // namespace jennrich
