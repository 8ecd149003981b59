#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <heddle/dag/attributes.hpp>
#include <heddle/dag/ids.hpp>
#include <heddle/detail/hash_index.hpp>

namespace heddle::detail {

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
