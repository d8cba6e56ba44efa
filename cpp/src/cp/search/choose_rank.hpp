#pragma once

#include "cp/diagnose/diagnose.hpp"

namespace jennrich::cp {

/// `fit_rank` at the rank that the spectrum and the fits support. The report holds the evidence, in the units
/// of the frame's original.
template <class T>
Solution<T> choose_rank(const Problem<T>& problem, const Frame& frame, const Stopping& stopping,
                        std::uint64_t seed);

}  // namespace jennrich::cp
