#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <heddle/dag/dag.hpp>
#include <heddle/dag/intern.hpp>
#include <heddle/detail/format.hpp>
#include <heddle/detail/text.hpp>

namespace heddle::detail {

/// A name in a form that DOT can spell. Different names give different results.
[[nodiscard]] inline std::string spellable(std::string_view name) {
  std::string key = escape_text(name);
  // Graphviz keeps identifiers that start with % for objects without a name.
  return key.starts_with('%') ? "\\x25" + key.substr(1) : key;
}

/// Appends "#2", "#3" and so on to the repeats of a key, and then apostrophes for as long as the
/// result is another of the keys.
inline void make_unique_keys(std::vector<std::string>& keys) {
  hash_index index;
  const auto first_of = [&](const std::string& key) {
    return index.find(hash_of(key), [&](std::uint32_t at) { return keys[at] == key; });
  };
  std::vector<std::uint32_t> occurrence(keys.size(), 1);
  std::vector<std::uint32_t> seen(keys.size(), 1);
  for (std::uint32_t at = 0; at < keys.size(); ++at) {
    const std::uint32_t first = first_of(keys[at]);
    if (first == no_index) {
      index.insert(hash_of(keys[at]), at);
    } else {
      occurrence[at] = ++seen[first];
    }
  }
  for (std::size_t at = 0; at < keys.size(); ++at) {
    if (occurrence[at] == 1) continue;
    append(keys[at], "#{}", occurrence[at]);
    while (first_of(keys[at]) != no_index) keys[at] += '\'';
  }
}

/// The DOT identifier of each node. It follows from the name and from how many earlier nodes have
/// that name, so it is the same in every run, and adding other nodes does not renumber it.
[[nodiscard]] inline std::vector<std::string> node_keys(const dag& g) {
  std::vector<std::string> keys(g.node_count());
  for (std::size_t at = 0; at < keys.size(); ++at) keys[at] = spellable(g.name(node_at(at)));
  make_unique_keys(keys);
  return keys;
}

}  // namespace heddle::detail
