#include "moments/checksum.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "runtime/checkpoint.hpp"
#include "runtime/random.hpp"

namespace jennrich {
namespace {

// Rows hashed together: their hashes stay in the first-level cache while the columns go by.
constexpr Index kTileRows = 1024;
// A loop along a narrower row would cost more to start than to run.
constexpr Index kLeastRowWidth = 8;

// One product of two 32-bit halves, which every vector unit has: the NH hash of UMAC.
template <class T>
std::uint64_t hash_of(T value, std::uint64_t key) {
  std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t> bits;
  std::memcpy(&bits, &value, sizeof bits);
  const std::uint64_t keyed = bits ^ key;
  return std::uint64_t{static_cast<std::uint32_t>(keyed)} * static_cast<std::uint32_t>(keyed >> 32);
}

template <class T>
std::uint64_t checksum_of(MatrixView<T> rows) {
  const auto [n_rows, width] = rows.shape;
  std::vector<std::uint64_t> keys(width);
  Random random(0);
  for (std::uint64_t& key : keys) key = random.bits();

  const bool by_rows = rows.strides[1] == 1 && width >= kLeastRowWidth;
  std::uint64_t total = 0;
  for (Index first = 0; first < n_rows; first += kTileRows) {
    checkpoint();
    const Index count = std::min(kTileRows, n_rows - first);
    std::uint64_t hashes[kTileRows] = {};
    if (by_rows) {
      for (Index i = 0; i < count; ++i) {
        const T* row = &rows(first + i, 0);
        std::uint64_t hash = 0;
        for (Index j = 0; j < width; ++j) hash += hash_of(row[j], keys[j]);
        hashes[i] = hash;
      }
    } else {
      for (Index j = 0; j < width; ++j) {
        for (Index i = 0; i < count; ++i) hashes[i] += hash_of(rows(first + i, j), keys[j]);
      }
    }
    for (Index i = 0; i < count; ++i) total += Random::mix(hashes[i]);
  }
  return total;
}

}  // namespace

std::uint64_t checksum(const Rows& rows) {
  return std::visit([](const auto& view) { return checksum_of(view); }, rows);
}

}  // namespace jennrich
