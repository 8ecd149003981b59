#pragma once

// Text for Graphviz to draw.

#include <cstddef>
#include <string>
#include <string_view>

#include <heddle/detail/text.hpp>

namespace heddle::detail {

/// The value of a `label` attribute that Graphviz draws as `plain`. A byte that cannot be drawn
/// shows as `\xHH`. Graphviz gives up on very wide nodes, so long lines wrap and a very long text
/// is cut. Two values can be joined, with `\n` between them for a line break.
[[nodiscard]] inline std::string label_text(std::string_view plain) {
  constexpr std::size_t widest = 100;
  constexpr std::size_t longest = 2000;
  std::string out;
  std::size_t column = 0;
  for (std::size_t count = 0; !plain.empty() && count < longest; ++count) {
    const char c = plain.front();
    const std::size_t length = printable_length(plain);
    if (c == '\n' || column == widest) {
      out += "\\n";
      column = 0;
    }
    if (c == '\\') {
      out += "\\\\";
    } else if (c == '&') {
      out += "&amp;";
    } else if (length > 0) {
      out += plain.substr(0, length);
    } else if (c != '\n') {
      out += '\\';  // so that the escape's own backslash is drawn
      append_hex_escape(out, c);
    }
    if (c != '\n') ++column;
    plain.remove_prefix(length == 0 ? 1 : length);
  }
  if (!plain.empty()) out += "...";
  return out;
}

}  // namespace heddle::detail
