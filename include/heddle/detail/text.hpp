#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::detail {

/// The length of the UTF-8 sequence at the start of `text`, or 0 if it is not valid.
[[nodiscard]] inline std::size_t utf8_length(std::string_view text) noexcept {
  const auto byte = [&](std::size_t at) -> unsigned {
    return at < text.size() ? static_cast<unsigned char>(text[at]) : 0U;
  };
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const std::size_t length = 2U + (lead >= 0xe0 ? 1U : 0U) + (lead >= 0xf0 ? 1U : 0U);
  for (std::size_t at = 1; at < length; ++at) {
    if ((byte(at) & 0xc0U) != 0x80) return 0;
  }
  const bool overlong = (lead == 0xe0 && byte(1) < 0xa0) || (lead == 0xf0 && byte(1) < 0x90);
  const bool no_character = (lead == 0xed && byte(1) > 0x9f) || (lead == 0xf4 && byte(1) > 0x8f);
  return overlong || no_character ? 0 : length;
}

/// As `utf8_length`, but also 0 for control characters and the two code points that XML forbids.
[[nodiscard]] inline std::size_t printable_length(std::string_view text) noexcept {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead < 0x20 || lead == 0x7f ? 0 : 1;
  if (text.starts_with("\xef\xbf\xbe") || text.starts_with("\xef\xbf\xbf")) return 0;
  return utf8_length(text);
}

inline void append_hex_escape(std::string& out, char byte) {
  constexpr std::string_view digits = "0123456789abcdef";
  const unsigned value = static_cast<unsigned char>(byte);
  out += "\\x";
  out += digits[value >> 4U];
  out += digits[value & 15U];
}

/// Any bytes as one line of valid UTF-8, with `\\`, `\n` and `\xHH`. The characters in `also`, and
/// spaces at either end if there are any such, become `\xHH` too, so that they can separate items.
[[nodiscard]] inline std::string escape_text(std::string_view text, std::string_view also = {}) {
  std::string out;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    const std::size_t length = printable_length(text.substr(at));
    const bool outer_space = c == ' ' && !also.empty() && (at == 0 || at + 1 == text.size());
    if (c == '\\') {
      out += "\\\\";
    } else if (c == '\n') {
      out += "\\n";
    } else if (length == 0 || outer_space || also.find(c) != std::string_view::npos) {
      append_hex_escape(out, c);
    } else {
      out += text.substr(at, length);
    }
    at += length == 0 ? 1 : length;
  }
  return out;
}

[[nodiscard]] constexpr char ascii_lower(char c) noexcept {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

/// The inverse of `escape_text`. A backslash that starts no escape stands for itself.
[[nodiscard]] inline std::string unescape_text(std::string_view text) {
  const auto digit = [&](std::size_t at) {
    return std::string_view{"0123456789abcdef"}.find(at < text.size() ? ascii_lower(text[at])
                                                                      : ' ');
  };
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char escaped = text[at] == '\\' && at + 1 < text.size() ? text[at + 1] : ' ';
    if (escaped == '\\' || escaped == 'n') {
      out += escaped == 'n' ? '\n' : '\\';
      ++at;
    } else if (escaped == 'x' && digit(at + 2) < 16 && digit(at + 3) < 16) {
      out += static_cast<char>(digit(at + 2) * 16 + digit(at + 3));
      at += 3;
    } else {
      out += text[at];
    }
  }
  return out;
}

/// Users' text for a message: on one line, and cut if it is long.
[[nodiscard]] inline std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 120;
  return escape_text(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
}

[[nodiscard]] inline std::string_view trim_spaces(std::string_view text) noexcept {
  constexpr std::string_view spaces = " \t\r\n";
  const std::size_t first = text.find_first_not_of(spaces);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(spaces) - first + 1);
}

/// The trimmed pieces between separators. A blank text has none.
[[nodiscard]] inline std::vector<std::string_view> split_list(std::string_view text,
                                                              std::string_view separator) {
  std::vector<std::string_view> pieces;
  if (trim_spaces(text).empty()) return pieces;
  for (;;) {
    const std::size_t end = text.find(separator);
    pieces.push_back(trim_spaces(text.substr(0, end)));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + separator.size());
  }
}

}  // namespace heddle::detail
