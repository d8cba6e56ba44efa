#include <cstdint>
#include <cstdlib>

#include "jennrich/array.hpp"
#include "runtime/machine.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace jennrich::detail {
namespace {

constexpr std::size_t kLine = 64;
constexpr std::size_t kPage = 4096;
// A block of two huge pages holds at least one whole.
[[maybe_unused]] constexpr std::size_t kLeastHuge = std::size_t{1} << 22;
// A larger block is left for the threads that fill it to fault in, in parallel.
constexpr std::size_t kMostTouched = std::size_t{1} << 25;

}  // namespace

void* allocate_zeros(std::size_t bytes) {
  // Under a container's limit calloc would succeed, and the process be killed as it filled the block.
  require_memory(static_cast<double>(bytes), "an array");
  // There is no aligned calloc, so the block is a line longer, and its true start is kept before the data.
  char* block = static_cast<char*>(std::calloc(bytes + kLine, 1));
  if (!block) refuse_memory(static_cast<double>(bytes), "an array");
  const auto address = reinterpret_cast<std::uintptr_t>(block);
#ifdef MADV_HUGEPAGE
  // Faulting in small pages would cost more than filling them.
  if (bytes >= kLeastHuge) madvise(block - address % kPage, bytes, MADV_HUGEPAGE);
#endif
  // A page that is read before it is written faults twice, and the second fault interrupts every other
  // thread.
  if (bytes <= kMostTouched) {
    for (std::size_t at = 0; at < bytes; at += kPage) static_cast<volatile char*>(block)[at] = 0;
  }
  void** data = reinterpret_cast<void**>(block + kLine - address % kLine);
  data[-1] = block;
  return data;
}

void release(void* memory) noexcept { std::free(static_cast<void**>(memory)[-1]); }

}  // namespace jennrich::detail
