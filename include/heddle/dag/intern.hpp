#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <heddle/dag/attributes.hpp>
#include <heddle/dag/ids.hpp>

namespace heddle::detail {

[[nodiscard]] constexpr std::uint64_t mix_hash(std::uint64_t seed, std::uint64_t value) noexcept {
  const std::uint64_t product = (seed * 0x9e3779b97f4a7c15U + value + 1) * 0xd6e8feb86659fd93U;
  return product ^ (product >> 32U);
}

[[nodiscard]] inline std::uint64_t hash_of(std::string_view value) noexcept {
  return std::hash<std::string_view>{}(value);
}

[[nodiscard]] inline std::uint64_t hash_of(const attribute& value) noexcept {
  return mix_hash(hash_of(value.name), hash_of(value.value));
}

template <class T>
[[nodiscard]] std::uint64_t hash_of(const std::vector<T>& values) noexcept {
  std::uint64_t hash = 0;
  for (const T& value : values) hash = mix_hash(hash, detail::hash_of(value));
  return hash;
}

/// A flat hash table of indices into an array that the caller owns.
class hash_index {
public:
  /// The index with this hash that `matches` accepts, or `no_index`.
  template <class Matches>
  [[nodiscard]] std::uint32_t find(std::uint64_t hash, Matches matches) const {
    if (slots_.empty()) return no_index;
    const auto tag = static_cast<std::uint32_t>(hash);
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t at = tag & mask; slots_[at].index != no_index; at = (at + 1) & mask) {
      if (slots_[at].tag == tag && matches(slots_[at].index)) return slots_[at].index;
    }
    return no_index;
  }

  void insert(std::uint64_t hash, std::uint32_t index) {
    if (2 * (size_ + 1) > slots_.size()) {
      std::vector<slot> old(slots_.empty() ? 16 : 2 * slots_.size());
      old.swap(slots_);
      size_ = 0;
      for (const slot& each : old) {
        if (each.index != no_index) place(each);
      }
    }
    place({static_cast<std::uint32_t>(hash), index});
  }

private:
  struct slot {
    std::uint32_t tag = 0;
    std::uint32_t index = no_index;
  };

  void place(slot value) noexcept {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = value.tag & mask;
    while (slots_[at].index != no_index) at = (at + 1) & mask;
    slots_[at] = value;
    ++size_;
  }

  std::vector<slot> slots_;
  std::size_t size_ = 0;
};

/// Stores each distinct string or list once. Handle 0 is the empty value.
template <class T>
class intern_pool {
public:
  [[nodiscard]] std::uint32_t add(T value) {
    if (value.empty()) return 0;
    const std::uint64_t hash = detail::hash_of(value);
    std::uint32_t at = index_.find(hash, [&](std::uint32_t i) { return values_[i] == value; });
    if (at == no_index) {
      at = narrow_index(values_.size());
      values_.push_back(std::move(value));
      index_.insert(hash, at);
    }
    return at + 1;
  }

  [[nodiscard]] const T& operator[](std::uint32_t handle) const noexcept {
    return handle == 0 ? empty_ : values_[handle - 1];
  }

private:
  T empty_;
  std::vector<T> values_;
  hash_index index_;
};

}  // namespace heddle::detail
