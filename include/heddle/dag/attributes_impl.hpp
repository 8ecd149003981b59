#pragma once

#include <string_view>
#include <utility>

#include <heddle/dag/attributes.hpp>
#include <heddle/platform/config.hpp>

namespace heddle {

HEDDLE_ENTRY const attribute* find_attribute(const attribute_list& list,
                                             std::string_view name) noexcept {
  for (const attribute& each : list) {
    if (each.name == name) return &each;
  }
  return nullptr;
}

HEDDLE_ENTRY void detail::put_attribute(attribute_list& list, attribute value) {
  for (attribute& each : list) {
    if (each.name == value.name) {
      each = std::move(value);
      return;
    }
  }
  list.push_back(std::move(value));
}

}  // namespace heddle
