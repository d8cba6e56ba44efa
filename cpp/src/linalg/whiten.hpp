#pragma once

#include "jennrich/whiten.hpp"

namespace jennrich {

/// For a caller that has the leading eigenpairs already. Throws unless their values are positive.
Whitening whitening_from(Eigenpairs pairs);

}  // namespace jennrich
