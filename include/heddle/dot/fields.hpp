#pragma once

// From attributes to the fields of nodes and edges. As in Graphviz, an empty value is the same as
// none. Each `parse_` function that can fail then gives nothing.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <heddle/dag/dag.hpp>
#include <heddle/dag/reserved_names.hpp>
#include <heddle/detail/text.hpp>
#include <heddle/dot/edge_text.hpp>
#include <heddle/dot/encoding.hpp>
#include <heddle/dot/strings.hpp>

namespace heddle::detail {

/// A decimal number, whatever the locale. It may have spaces around it and a `+` before it.
[[nodiscard]] inline std::optional<double> parse_number(std::string_view value) {
  value = trim_spaces(value);
  if (value.starts_with('+')) value.remove_prefix(1);
  if (value.empty()) return std::nullopt;
  const char* const first = &value.front();
  const char* const last = first + value.size();
  double number = 0;
  const std::from_chars_result result = std::from_chars(first, last, number);
  if (result.ec != std::errc{} || result.ptr != last) return std::nullopt;
  return number;
}

[[nodiscard]] inline std::optional<double> parse_cost(std::string_view value) {
  const std::optional<double> cost = value.empty() ? 1.0 : parse_number(value);
  return cost && is_valid_cost(*cost) ? cost : std::nullopt;
}

/// A whole number that fits 32 bits, in any form that `parse_number` reads.
[[nodiscard]] inline std::optional<std::uint32_t> parse_count(std::string_view value) {
  const double count = value.empty() ? 0 : parse_number(value).value_or(-1);
  if (count < 0 || count > no_index || count != std::floor(count)) return std::nullopt;
  return static_cast<std::uint32_t>(count);
}

/// The kind that one word names, in any case; `none` if it names none.
[[nodiscard]] inline edge_kind kind_named(std::string_view word) noexcept {
  for (const hazard_name& hazard : hazard_names) {
    if (equals_ignoring_case(word, hazard.name)) return hazard.kind;
  }
  return equals_ignoring_case(word, control_word) ? edge_kind::control : edge_kind::none;
}

/// Words joined by `,`, `+` or `|`; nothing if one is unknown.
[[nodiscard]] inline std::optional<edge_kind> parse_kinds(std::string value) {
  std::replace_if(value.begin(), value.end(), [](char c) { return c == '+' || c == '|'; }, ',');
  edge_kind kinds = edge_kind::none;
  for (list_reader words{value, ","}; !words.done();) {
    const edge_kind named = kind_named(words.next());
    if (named == edge_kind::none) return std::nullopt;
    kinds |= named;
  }
  return kinds == edge_kind::none ? edge_kind::unstated : kinds;
}

/// The inverse of `variables_text`.
[[nodiscard]] inline std::vector<std::string> parse_variables(std::string_view value) {
  std::vector<std::string> names;
  for (list_reader items{value, ","}; !items.done();) names.push_back(unescape_text(items.next()));
  if (!names.empty() && names.back().empty()) names.pop_back();
  return names;
}

/// What the attribute's value should have been, or null if it is fine.
[[nodiscard]] inline const char* unmet_expectation(attribute_owner owner, const attribute& field,
                                                   std::string_view cost_attribute) {
  if (owner == attribute_owner::graph) {
    const bool big5 = field.name == reserved_name::charset && names_big5(field.value);
    return big5 ? "UTF-8 or Latin-1; convert the file" : nullptr;
  }
  if (field.name == reserved_name::when && !is_valid_when(unescape_text(field.value))) {
    return "condition=value, or several of them joined by &&";
  }
  if (owner == attribute_owner::node) {
    const bool bad_cost = field.name == cost_attribute && !parse_cost(field.value);
    return bad_cost ? "a number from 0 to 1e100" : nullptr;
  }
  if (field.name == reserved_name::kinds && !parse_kinds(field.value)) {
    return "data, raw, war, waw or control, or several of them joined by commas";
  }
  if (field.name == reserved_name::distance && !parse_count(field.value)) {
    return "a whole number from 0 to 4294967295";
  }
  return nullptr;
}

/// Empty if the list has no such attribute.
[[nodiscard]] inline std::string_view value_of(const attribute_list& list, std::string_view name) {
  const attribute* const found = find_attribute(list, name);
  return found != nullptr ? std::string_view{found->value} : std::string_view{};
}

/// Those whose names are not reserved.
[[nodiscard]] inline attribute_list free_attributes(attribute_owner owner,
                                                    const attribute_list& list) {
  attribute_list kept;
  for (const attribute& each : list) {
    if (!is_reserved(owner, each.name)) kept.push_back(each);
  }
  return kept;
}

/// The name of a node or a graph: its key, unless an attribute gives another.
[[nodiscard]] inline std::string name_from(const std::string& key, const attribute_list& list) {
  const attribute* const name = find_attribute(list, reserved_name::name);
  return name != nullptr ? unescape_text(name->value) : key;
}

/// The values in `list` must have passed `unmet_expectation`.
[[nodiscard]] inline node_options node_options_from(const std::string& name,
                                                    const attribute_list& list,
                                                    std::string_view cost_attribute) {
  node_options options{.cost = parse_cost(value_of(list, cost_attribute)).value_or(1),
                       .when = unescape_text(value_of(list, reserved_name::when)),
                       .synthetic = value_of(list, reserved_name::synthetic) == "true",
                       .attributes = free_attributes(attribute_owner::node, list)};
  // A generated label that somebody has edited since is theirs, and stays.
  if (value_of(list, reserved_name::label_origin) == "generated") {
    std::erase(options.attributes, attribute{"label", label_text(name)});
  }
  return options;
}

/// The same for an edge.
[[nodiscard]] inline edge_options edge_options_from(const attribute_list& list) {
  const std::string kinds{value_of(list, reserved_name::kinds)};
  return {.kinds = parse_kinds(kinds).value_or(edge_kind::data),
          .variables = parse_variables(value_of(list, reserved_name::variables)),
          .distance = parse_count(value_of(list, reserved_name::distance)).value_or(0),
          .when = unescape_text(value_of(list, reserved_name::when)),
          .attributes = free_attributes(attribute_owner::edge, list)};
}

}  // namespace heddle::detail
