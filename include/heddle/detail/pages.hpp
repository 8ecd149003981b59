#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__linux__)
#include <sys/mman.h>
#endif

// Hints about fresh memory. Page faults are up to half the cost of building a large graph, and the
// system may ignore either hint.

namespace heddle::detail {

inline void advise_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes,
                         [[maybe_unused]] std::uintptr_t page,
                         [[maybe_unused]] int advice) noexcept {
#if defined(__linux__)
  const auto start = reinterpret_cast<std::uintptr_t>(data);
  const std::uintptr_t first = (start + page - 1) & ~(page - 1);
  const std::uintptr_t last = (start + bytes) & ~(page - 1);
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, advice);
#endif
}

inline void prefer_huge_pages([[maybe_unused]] void* data,
                              [[maybe_unused]] std::size_t bytes) noexcept {
#if defined(MADV_HUGEPAGE)
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  if (bytes >= huge_page) advise_pages(data, bytes, huge_page, MADV_HUGEPAGE);
#endif
}

/// For memory that is about to be filled: one call then takes the place of a fault for each page.
inline void prefault([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) noexcept {
#if defined(MADV_POPULATE_WRITE)
  if (bytes >= std::size_t{64} << 10U) advise_pages(data, bytes, 4096, MADV_POPULATE_WRITE);
#endif
}

}  // namespace heddle::detail
