#pragma once

#include <cstddef>
#include <new>

#include <heddle/detail/arena.hpp>

namespace heddle::detail {

/// Owns one builder's closures. They never move, and are destroyed with the store, latest first.
class closure_store {
public:
  closure_store() = default;
  closure_store(const closure_store&) = delete;
  closure_store& operator=(const closure_store&) = delete;

  ~closure_store() {
    for (const cleanup* entry = cleanups_; entry != nullptr; entry = entry->next) {
      entry->destroy(entry->closure);
    }
  }

  /// Memory for a closure that needs no destructor.
  [[nodiscard]] void* allocate(std::size_t size, std::size_t alignment) {
    return arena_.allocate(size, alignment);
  }

  /// Makes a closure with `construct(room, source)`, and calls `destroy` on it in the end.
  void* emplace(std::size_t size, std::size_t alignment, void (*construct)(void*, void*),
                void* source, void (*destroy)(void*) noexcept) {
    // Nothing may throw once the closure exists, or it would never be destroyed.
    void* const entry = allocate(sizeof(cleanup), alignof(cleanup));
    void* const closure = allocate(size, alignment);
    construct(closure, source);
    cleanups_ = ::new (entry) cleanup{destroy, closure, cleanups_};
    return closure;
  }

private:
  struct cleanup {
    void (*destroy)(void*) noexcept;
    void* closure;
    const cleanup* next;
  };

  arena arena_;
  const cleanup* cleanups_ = nullptr;
};

}  // namespace heddle::detail
