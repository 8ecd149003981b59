#include "allocator.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

#include "sim/sim.hpp"

namespace {

void* try_allocate(std::size_t bytes, std::align_val_t alignment = {}) noexcept {
  if (heap::watched && !sim::inside && ++heap::allocations == heap::doomed) return nullptr;
  void* memory = nullptr;
  const std::size_t boundary =
      std::max(static_cast<std::size_t>(alignment), alignof(std::max_align_t));
  return posix_memalign(&memory, boundary, std::max<std::size_t>(bytes, 1)) == 0 ? memory : nullptr;
}

void* allocate(std::size_t bytes, std::align_val_t alignment = {}) {
  if (void* const memory = try_allocate(bytes, alignment)) return memory;
  throw std::bad_alloc{};
}

}  // namespace

// A sanitizer's runtime defines each form by itself, so each is replaced.
void* operator new(std::size_t n) { return allocate(n); }
void* operator new[](std::size_t n) { return allocate(n); }
void* operator new(std::size_t n, std::align_val_t a) { return allocate(n, a); }
void* operator new[](std::size_t n, std::align_val_t a) { return allocate(n, a); }
void* operator new(std::size_t n, const std::nothrow_t&) noexcept { return try_allocate(n); }
void* operator new[](std::size_t n, const std::nothrow_t&) noexcept { return try_allocate(n); }
void* operator new(std::size_t n, std::align_val_t a, const std::nothrow_t&) noexcept {
  return try_allocate(n, a);
}

void operator delete(void* p) noexcept { std::free(p); }
void operator delete[](void* p) noexcept { std::free(p); }
void operator delete(void* p, std::size_t) noexcept { std::free(p); }
void operator delete[](void* p, std::size_t) noexcept { std::free(p); }
void operator delete(void* p, std::align_val_t) noexcept { std::free(p); }
void operator delete[](void* p, std::align_val_t) noexcept { std::free(p); }
void operator delete(void* p, std::size_t, std::align_val_t) noexcept { std::free(p); }
void operator delete[](void* p, std::size_t, std::align_val_t) noexcept { std::free(p); }
