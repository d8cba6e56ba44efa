#pragma once

#include <cstdint>

#include "jennrich/array.hpp"

namespace jennrich {

/// The sum of a hash of each row. It adds up over chunks, whatever their order and sizes, but changes if
/// values move to other columns or other rows.
std::uint64_t checksum(const Rows& rows);

}  // namespace jennrich
