#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace heddle::detail {

/// Lists of values in one flat array, as for compressed adjacency.
template <class T>
class buckets {
public:
  buckets() = default;

  /// `produce(put)` must call `put(bucket, value)` for each value, the same way both times that it
  /// is called. A bucket keeps its values in that order.
  template <class Produce>
  buckets(std::size_t count, Produce produce) : starts_(count + 2) {
    produce([&](std::size_t bucket, T /*value*/) { ++starts_[bucket + 2]; });
    for (std::size_t at = 2; at < starts_.size(); ++at) starts_[at] += starts_[at - 1];
    values_.resize(starts_.back());
    produce([&](std::size_t bucket, T value) { values_[starts_[bucket + 1]++] = value; });
  }

  [[nodiscard]] std::size_t size() const noexcept {
    return starts_.empty() ? 0 : starts_.size() - 2;
  }
  [[nodiscard]] std::span<const T> values() const noexcept { return values_; }
  [[nodiscard]] std::span<const T> operator[](std::size_t bucket) const noexcept {
    return values().subspan(starts_[bucket], starts_[bucket + 1] - starts_[bucket]);
  }

private:
  std::vector<std::uint32_t> starts_;
  std::vector<T> values_;
};

}  // namespace heddle::detail
