#include <cstdint>
#include <cstdlib>

#include "jennrich/array.hpp"
#include "runtime/machine.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace jennrich::detail {

void* allocate_zeros(std::size_t bytes) {
  constexpr std::size_t kLine = 64;
  // Under a container's limit calloc would succeed, and the process be killed as it filled the block.
  require_memory(static_cast<double>(bytes), "an array");
  // There is no aligned calloc, so the block is a line longer, and its true start is kept before the data.
  char* block = static_cast<char*>(std::calloc(bytes + kLine, 1));
  if (!block) refuse_memory(static_cast<double>(bytes), "an array");
  const auto address = reinterpret_cast<std::uintptr_t>(block);
#ifdef MADV_HUGEPAGE
  // Faulting in small pages would cost more than filling them.
  if (bytes >= std::size_t{1} << 22) madvise(block - address % 4096, bytes, MADV_HUGEPAGE);
#endif
  // A page that is read before it is written faults twice, and the second fault interrupts every other
  // thread.
  for (std::size_t at = 0; at < bytes && bytes <= std::size_t{1} << 25; at += 4096)
    static_cast<volatile char*>(block)[at] = 0;
  void** data = reinterpret_cast<void**>(block + kLine - address % kLine);
  data[-1] = block;
  return data;
}

void release(void* memory) noexcept { std::free(static_cast<void**>(memory)[-1]); }

}  // namespace jennrich::detail
