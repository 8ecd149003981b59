#pragma once

#include <cstddef>
#include <cstdint>

#include <heddle/dag/ids.hpp>

namespace heddle::detail {

// Values that no node and no edge has.
inline constexpr node_id no_node{no_index};
inline constexpr edge_id no_edge{no_index};

/// The first `count` node or edge ids, for a `for` loop. `index_range` cannot hold these: the
/// public ids have no arithmetic.
template <class Id>
struct id_range {
  struct iterator {
    constexpr Id operator*() const noexcept { return Id{at}; }
    constexpr void operator++() noexcept { ++at; }
    constexpr bool operator!=(iterator other) const noexcept { return at != other.at; }
    std::uint32_t at;
  };

  [[nodiscard]] constexpr iterator begin() const noexcept { return {0}; }
  [[nodiscard]] constexpr iterator end() const noexcept { return {narrow_index(count)}; }

  std::size_t count = 0;
};

[[nodiscard]] constexpr id_range<node_id> node_ids(std::size_t count) noexcept { return {count}; }
[[nodiscard]] constexpr id_range<edge_id> edge_ids(std::size_t count) noexcept { return {count}; }

}  // namespace heddle::detail
