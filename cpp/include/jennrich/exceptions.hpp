#pragma once

#include <stdexcept>

namespace jennrich {

/// Moments that are well formed, but hold fewer terms than were asked for. A lower rank may succeed.
class RankDeficient : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

}  // namespace jennrich
