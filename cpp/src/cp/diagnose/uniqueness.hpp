#pragma once

#include "cp/problem.hpp"

namespace jennrich::cp {

/// Whether the observed entries determine the fit's terms, up to their order and scaling: the factors meet a
/// sufficient condition, every term stands above the noise, and the gaps leave nothing free. False means
/// that this could not be shown.
template <class T>
bool is_unique(const Problem<T>& problem, const Refined<T>& fit);

}  // namespace jennrich::cp
