#pragma once

// What heddle asks of the operating system beyond standard C++. Elsewhere than on Linux, the hints
// do nothing and the count of cores is the standard library's.

#include <cstddef>
#include <cstdint>

#if defined(__linux__)
#include <sched.h>
#include <sys/mman.h>
#endif

namespace heddle::detail {

/// How many cores this thread may run on, or 0 if the system does not say.
[[nodiscard]] inline std::uint32_t allowed_core_count() noexcept {
#if defined(__linux__) && defined(CPU_COUNT)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    return static_cast<std::uint32_t>(CPU_COUNT(&allowed));
  }
#endif
  return 0;
}

// Hints about fresh memory. Page faults are up to half the cost of building a large graph, and the
// system may ignore either hint.

#if defined(__linux__)
/// Gives the advice for the whole pages, of `page` bytes each, that lie within the range.
inline void advise_pages(void* data, std::size_t bytes, std::uintptr_t page, int advice) noexcept {
  const auto start = reinterpret_cast<std::uintptr_t>(data);
  const std::uintptr_t first = (start + page - 1) & ~(page - 1);
  const std::uintptr_t last = (start + bytes) & ~(page - 1);
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, advice);
}
#endif

inline void prefer_huge_pages([[maybe_unused]] void* data,
                              [[maybe_unused]] std::size_t bytes) noexcept {
#if defined(__linux__) && defined(MADV_HUGEPAGE)
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  if (bytes >= huge_page) advise_pages(data, bytes, huge_page, MADV_HUGEPAGE);
#endif
}

/// For memory that is about to be filled: one call then replaces a fault for each page.
inline void prefault([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) noexcept {
#if defined(__linux__) && defined(MADV_POPULATE_WRITE)
  if (bytes >= std::size_t{64} << 10U) advise_pages(data, bytes, 4096, MADV_POPULATE_WRITE);
#endif
}

}  // namespace heddle::detail
