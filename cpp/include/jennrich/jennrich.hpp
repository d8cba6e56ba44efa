// The whole library. Bad input throws std::invalid_argument; a request too large for the machine's memory
// throws std::length_error.
#pragma once

#include "jennrich/contract.hpp"
#include "jennrich/cross_moments.hpp"
#include "jennrich/decompose.hpp"
#include "jennrich/moments.hpp"
#include "jennrich/whiten.hpp"
