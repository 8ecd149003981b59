#pragma once

#include <string>
#include <string_view>

#include <heddle/detail/text.hpp>

namespace heddle {

/// The term `condition=value` of a `when`, for any two texts. Terms are joined by " && ".
[[nodiscard]] inline std::string when_term(std::string_view condition, std::string_view value) {
  return detail::escape_text(condition, "=&") + '=' + detail::escape_text(value, "=&");
}

namespace detail {

/// Whether each term has exactly one `=`.
[[nodiscard]] inline bool is_valid_when(std::string_view when) {
  bool valid = true;
  for (const std::string_view term : split_list(when, "&&")) {
    valid = valid && term.find('=') != std::string_view::npos && term.find('=') == term.rfind('=');
  }
  return valid;
}

}  // namespace detail
}  // namespace heddle
