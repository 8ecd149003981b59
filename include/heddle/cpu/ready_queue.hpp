#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

#include <heddle/cpu/spin.hpp>
#include <heddle/dag/ids.hpp>

namespace heddle::detail {

/// An item is in one queue at a time, so all queues of a job share one array of these.
struct heap_links {
  std::uint32_t left;
  std::uint32_t right;
};

/// Ascending items, linked so that they already form a heap.
class ready_list {
public:
  explicit ready_list(heap_links* links) noexcept : links_{links} {}

  void append(std::uint32_t item) noexcept {
    links_[item] = {no_index, no_index};
    (size_++ == 0 ? first_ : links_[last_].left) = item;
    last_ = item;
  }

  [[nodiscard]] std::uint32_t first() const noexcept { return first_; }
  [[nodiscard]] std::uint32_t size() const noexcept { return size_; }

private:
  heap_links* links_;
  std::uint32_t first_ = no_index;
  std::uint32_t last_ = no_index;
  std::uint32_t size_ = 0;
};

/// A skew heap that gives its lowest item first. Any thread may use it, and it never allocates.
class ready_queue {
public:
  [[nodiscard]] bool empty() const noexcept { return top_.load() == no_index; }

  void push(heap_links* links, const ready_list& items) noexcept {
    const std::lock_guard lock{lock_};
    top_.store(meld(links, top_.load(std::memory_order_relaxed), items.first()));
  }

  /// `no_index` if there is nothing.
  [[nodiscard]] std::uint32_t pop(heap_links* links) noexcept {
    if (empty()) return no_index;
    const std::lock_guard lock{lock_};
    const std::uint32_t item = top_.load(std::memory_order_relaxed);
    if (item != no_index) {
      top_.store(meld(links, links[item].left, links[item].right), std::memory_order_relaxed);
    }
    return item;
  }

private:
  static std::uint32_t meld(heap_links* links, std::uint32_t one, std::uint32_t other) noexcept {
    std::uint32_t root = no_index;
    std::uint32_t* end = &root;
    for (;;) {
      if (other < one) std::swap(one, other);
      *end = one;
      if (other == no_index) return root;
      heap_links& node = links[one];
      one = std::exchange(node.right, node.left);
      end = &node.left;
    }
  }

  spin_lock lock_;
  std::atomic<std::uint32_t> top_{no_index};
};

}  // namespace heddle::detail
