#pragma once

#include "tensor/gauss_newton.hpp"

namespace jennrich {

/// Whether the observed entries determine the fit's terms, up to their order and scaling: the factors meet a
/// sufficient condition, every term stands above the noise, and the gaps leave nothing free. False means
/// that this could not be shown.
template <class T>
bool is_unique(Team& team, const Fibres<T>& tensor, const Fit<T>& fit, Constraint constraint);

}  // namespace jennrich
