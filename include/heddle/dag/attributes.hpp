#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace heddle {

/// A Graphviz attribute that heddle carries without reading it. The value is as Graphviz holds it,
/// so in a label `\n` breaks the line. An `html` value is written between `<` and `>`.
struct attribute {
  std::string name{};
  std::string value{};
  bool html = false;

  friend bool operator==(const attribute&, const attribute&) = default;
};

using attribute_list = std::vector<attribute>;

/// The attribute of that name, or null.
[[nodiscard]] inline const attribute* find_attribute(const attribute_list& list,
                                                     std::string_view name) noexcept {
  for (const attribute& each : list) {
    if (each.name == name) return &each;
  }
  return nullptr;
}

namespace detail {

inline void put_attribute(attribute_list& list, attribute value) {
  for (attribute& each : list) {
    if (each.name == value.name) {
      each = std::move(value);
      return;
    }
  }
  list.push_back(std::move(value));
}

enum class attribute_owner : unsigned char { graph, node, edge };

/// Whether DOT uses this name for something that a `dag` holds in a field of its own.
[[nodiscard]] inline bool is_reserved(attribute_owner owner, std::string_view name) noexcept {
  switch (owner) {
    case attribute_owner::node:
      return name == "cost" || name == "when" || name == "heddle_name" || name == "heddle_label" ||
             name == "heddle_synthetic";
    case attribute_owner::edge:
      return name == "kind" || name == "var" || name == "distance" || name == "when";
    case attribute_owner::graph:
      break;
  }
  return name == "heddle_name" || name == "charset";
}

}  // namespace detail
}  // namespace heddle
