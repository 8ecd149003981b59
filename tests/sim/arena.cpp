#include "arena.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "sanitizers.hpp"

namespace sim::detail {
namespace {

constexpr std::size_t arena_bytes = std::size_t{64} << 30U;
constexpr std::size_t small_page_bytes = std::size_t{1} << 20U;
constexpr std::size_t gap_bytes = 256;
/// A multiple of every page size.
constexpr std::size_t extent_step = std::size_t{64} << 10U;

std::size_t round_up(std::size_t bytes, std::size_t step) {
  return (bytes + step - 1) / step * step;
}

/// With the gap that follows the block.
std::size_t footprint(std::size_t bytes) { return round_up(bytes, gap_bytes) + gap_bytes; }

}  // namespace

arena::arena()
    : base_{static_cast<std::byte*>(mmap(nullptr, arena_bytes, PROT_NONE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))} {
  if (base_ == MAP_FAILED) {
    throw std::bad_alloc{};
  }
  // Huge pages make `protect` fast when much is allocated. Most tests stay below them.
  madvise(base_ + small_page_bytes, arena_bytes - small_page_bytes, MADV_HUGEPAGE);
  clear();
}

arena::~arena() { munmap(base_, arena_bytes); }

std::byte* arena::take(std::size_t bytes) {
  const std::size_t needed = footprint(std::min(bytes, arena_bytes));
  const auto fit =
      std::ranges::find_if(free_ranges_, [&](const auto& range) { return range.second >= needed; });
  if (fit == free_ranges_.end()) {
    return nullptr;
  }
  const auto [offset, size] = *fit;
  free_ranges_.erase(fit);
  if (size > needed) {
    free_ranges_[offset + needed] = size - needed;
  }
  if (offset + needed > extent_) {
    extent_ = round_up(offset + needed, extent_step);
    if (openings_ != 0) {
      protect(PROT_READ | PROT_WRITE);
    }
  }
  poison(base_ + offset + bytes, needed - bytes);
  return base_ + offset;
}

void arena::give_back(std::byte* address, std::size_t bytes) {
  const auto offset = static_cast<std::size_t>(address - base_);
  std::size_t size = footprint(bytes);
  unpoison(address + bytes, size - bytes);
  const std::size_t first_page = round_up(offset, extent_step);
  const std::size_t end_page = (offset + size) / extent_step * extent_step;
  if (first_page < end_page) {
    madvise(base_ + first_page, end_page - first_page, MADV_DONTNEED);
  }

  if (const auto after = free_ranges_.extract(offset + size)) {
    size += after.mapped();
  }
  const auto above = free_ranges_.upper_bound(offset);
  if (above != free_ranges_.begin() &&
      std::prev(above)->first + std::prev(above)->second == offset) {
    std::prev(above)->second += size;
  } else {
    free_ranges_[offset] = size;
  }
}

void arena::clear() {
  protect(PROT_NONE);
  madvise(base_, extent_, MADV_DONTNEED);
  extent_ = 0;
  free_ranges_ = {{0, arena_bytes}};
}

void arena::open() {
  if (openings_++ == 0) {
    protect(PROT_READ | PROT_WRITE);
  }
}

void arena::close() {
  if (--openings_ == 0) {
    protect(PROT_NONE);
  }
}

bool arena::contains(std::uintptr_t address) const {
  return address - reinterpret_cast<std::uintptr_t>(base_) < arena_bytes;
}

void arena::protect(int protection) const { mprotect(base_, extent_, protection); }

}  // namespace sim::detail
