#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace heddle::detail {

/// Gives out the node with the smallest key, and of those the lowest.
class node_heap {
public:
  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }
  [[nodiscard]] double smallest_key() const noexcept { return entries_.front().key; }

  void push(double key, std::uint32_t node) {
    entries_.push_back({key, node});
    std::push_heap(entries_.begin(), entries_.end(), later{});
  }

  std::uint32_t pop() noexcept {
    std::pop_heap(entries_.begin(), entries_.end(), later{});
    const std::uint32_t node = entries_.back().node;
    entries_.pop_back();
    return node;
  }

private:
  struct entry {
    double key;
    std::uint32_t node;
  };
  struct later {
    bool operator()(const entry& a, const entry& b) const noexcept {
      return a.key != b.key ? a.key > b.key : a.node > b.node;
    }
  };

  std::vector<entry> entries_;
};

}  // namespace heddle::detail
