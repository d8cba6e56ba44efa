#pragma once

namespace jennrich {

/// Double precision costs twice as much, and only matters where no EM follows.
enum class Precision { kSingle, kDouble };

}  // namespace jennrich
