#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <type_traits>

#include <heddle/platform/config.hpp>

namespace heddle::detail {

enum class operation_kind : std::uint8_t {
  storage,  // not an operation: a value that lives as long as one
  loop,
  fill,
  copy,
  host,
  condition,
  native,  // known to one backend only
};

struct operation;

struct operation_type {
  operation_kind kind = operation_kind::storage;
  const char* label = "";
  std::uint32_t offset = 0;  // of the payload, from the start of the operation
  std::uint32_t size = 0;
  std::uint32_t alignment = 0;
  void (*destroy)(void* payload) noexcept = nullptr;
  /// Null if two payloads cannot be compared.
  bool (*equal)(const void* left, const void* right) = nullptr;
  /// Does items `first` to `last` on the host. Null if the operation cannot run there.
  void (*run)(const operation& op, std::uint64_t first, std::uint64_t last) = nullptr;
  /// The CUDA backend's description. Null if the operation has no kernel.
  const void* device = nullptr;
};

/// The header of a recorded operation. Its payload follows it in memory.
struct operation {
  const operation_type* type;
  operation* next;      // the same task's next operation
  std::uint64_t count;  // of work items; zero means that there is nothing to do
  union {
    std::size_t holders;
    operation* next_retired;
  };

  [[nodiscard]] void* payload() const noexcept {
    return const_cast<char*>(reinterpret_cast<const char*>(this)) + type->offset;
  }

  template <class Payload>
  static constexpr std::size_t offset_of = alignof(Payload) > 32 ? alignof(Payload) : 32;

  template <class Payload>
  [[nodiscard]] Payload& as() const noexcept {
    char* const start = const_cast<char*>(reinterpret_cast<const char*>(this));
    return *std::launder(reinterpret_cast<Payload*>(start + offset_of<Payload>));
  }
};
static_assert(sizeof(operation) <= 32);

[[nodiscard]] inline bool same_operation(const operation& left, const operation& right) {
  if (&left == &right) return true;
  return left.type == right.type && left.count == right.count && left.type->equal != nullptr &&
         left.type->equal(left.payload(), right.payload());
}

template <class Payload>
constexpr operation_type describe_operation(operation_kind kind, const char* label) {
  operation_type type{kind, label, operation::offset_of<Payload>, sizeof(Payload),
                      alignof(Payload)};
  if constexpr (!std::is_trivially_destructible_v<Payload>) {
    type.destroy = [](void* payload) noexcept { static_cast<Payload*>(payload)->~Payload(); };
  }
  if constexpr (requires(const Payload& payload) { Payload::same_payload(payload, payload); }) {
    if (kind != operation_kind::storage) {
      type.equal = [](const void* left, const void* right) {
        return Payload::same_payload(*static_cast<const Payload*>(left),
                                     *static_cast<const Payload*>(right));
      };
    }
  }
  return type;
}

template <class T>
inline constexpr operation_type storage_type = describe_operation<T>(operation_kind::storage, "");

}  // namespace heddle::detail
