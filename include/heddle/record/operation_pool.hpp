#pragma once

#include <cstddef>
#include <cstring>
#include <new>
#include <utility>

#include <heddle/detail/arena.hpp>
#include <heddle/record/operation.hpp>

namespace heddle::detail {

/// Owns an executable's operations. One that nothing holds any more is retired, not destroyed,
/// since a launch in flight may still use it; the owner says when a generation is safe to free.
class operation_pool {
public:
  operation_pool() = default;
  operation_pool(const operation_pool&) = delete;
  operation_pool& operator=(const operation_pool&) = delete;

  ~operation_pool() {
    free_old();
    age();
    free_old();
  }

  /// An operation with one holder and zeroed room for its payload, so that padding compares equal.
  [[nodiscard]] HEDDLE_NOINLINE operation* allocate(const operation_type& type) {
    void* memory = nullptr;
    const std::size_t units = units_of(type);
    if (!pooled(type)) {
      memory = ::operator new(units * unit, std::align_val_t{type.offset});
    } else if (free_[units] != nullptr) {
      memory = std::exchange(free_[units], free_[units]->next_retired);
    } else {
      memory = arena_.allocate(units * unit, unit);
    }
    auto* const op = ::new (memory) operation{&type, nullptr, 0, {1}};
    std::memset(op->payload(), 0, type.size);
    return op;
  }

  [[nodiscard]] arena& memory() noexcept { return arena_; }

  /// Takes back an operation whose payload was never constructed, or is already destroyed.
  void deallocate(operation* op) noexcept {
    if (pooled(*op->type)) {
      op->next_retired = std::exchange(free_[units_of(*op->type)], op);
    } else {
      ::operator delete(op, std::align_val_t{op->type->offset});
    }
  }

  /// `construct` builds the payload in the room that it is given.
  template <class Construct>
  [[nodiscard]] operation* create(const operation_type& type, Construct construct) {
    operation* const op = allocate(type);
    try {
      construct(op->payload());
    } catch (...) {
      deallocate(op);
      throw;
    }
    return op;
  }

  /// Destroys a chain that no launch has seen.
  void discard(operation* chain) noexcept {
    while (chain != nullptr) destroy(std::exchange(chain, chain->next));
  }

  static operation* hold(operation* op) noexcept {
    if (op != nullptr) ++op->holders;
    return op;
  }

  void release(operation* op) noexcept {
    if (op != nullptr && --op->holders == 0) op->next_retired = std::exchange(young_, op);
  }

  void release_chain(operation* chain) noexcept {
    for (; chain != nullptr; chain = chain->next) release(chain);
  }

  [[nodiscard]] bool has_retired() const noexcept { return young_ != nullptr || old_ != nullptr; }

  void free_old() noexcept {
    while (old_ != nullptr) destroy(std::exchange(old_, old_->next_retired));
  }

  /// Makes all that is retired the old generation, which must be empty.
  void age() noexcept { old_ = std::exchange(young_, nullptr); }

private:
  static constexpr std::size_t unit = 16;
  static constexpr std::size_t size_classes = 65;

  static std::size_t units_of(const operation_type& type) noexcept {
    return (type.offset + type.size + unit - 1) / unit;
  }

  static bool pooled(const operation_type& type) noexcept {
    return type.alignment <= unit && units_of(type) < size_classes;
  }

  void destroy(operation* op) noexcept {
    if (op->type->destroy != nullptr) op->type->destroy(op->payload());
    deallocate(op);
  }

  arena arena_;
  operation* free_[size_classes] = {};
  operation* young_ = nullptr;
  operation* old_ = nullptr;
};

}  // namespace heddle::detail
