#pragma once

#include "cp/refine/refiner.hpp"

namespace jennrich::cp {

/// The refiner for the squared error: Levenberg-Marquardt with preconditioned conjugate gradients. It moves
/// all the factors at once, so unlike alternating least squares it does not crawl when they are collinear.
template <class T>
const Refiner<T>& gauss_newton();

/// Solves for one factor by least squares. Exact when no entry is missing, and a descent step otherwise.
/// Returns the squared error that this promises.
template <class T>
double solve_factor(Team& team, const Data<T>& data, Factors<T>& model, int mode);

}  // namespace jennrich::cp
