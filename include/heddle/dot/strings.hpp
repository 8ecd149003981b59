#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include <heddle/dag/ids.hpp>
#include <heddle/detail/text.hpp>

namespace heddle::detail {

/// `lower` must be in lower case.
[[nodiscard]] constexpr bool equals_ignoring_case(std::string_view word,
                                                  std::string_view lower) noexcept {
  if (word.size() != lower.size()) return false;
  for (std::size_t at = 0; at < word.size(); ++at) {
    if (ascii_lower(word[at]) != lower[at]) return false;
  }
  return true;
}

inline constexpr std::array<std::string_view, 6> dot_keywords{"strict",   "graph", "digraph",
                                                              "subgraph", "node",  "edge"};

struct kind_word {
  edge_kind kind;
  std::string_view word;
};

inline constexpr std::array<kind_word, 5> kind_words{{{edge_kind::raw, "raw"},
                                                      {edge_kind::war, "war"},
                                                      {edge_kind::waw, "waw"},
                                                      {edge_kind::unstated, "data"},
                                                      {edge_kind::control, "control"}}};

/// The value of a `kind` attribute.
[[nodiscard]] inline std::string kinds_text(edge_kind kinds) {
  std::string out;
  for (const kind_word& each : kind_words) {
    if (has_any(kinds, each.kind)) out.append(out.empty() ? "" : ",") += each.word;
  }
  return out;
}

/// The value of a `label` attribute that Graphviz draws as `plain`. A byte that cannot be drawn
/// shows as `\xHH`. Graphviz gives up on very wide nodes, so long lines wrap and a very long text
/// is cut. Two values can be joined, with `\n` between them for a line break.
[[nodiscard]] inline std::string label_text(std::string_view plain) {
  constexpr std::size_t widest = 100;
  constexpr std::size_t longest = 2000;
  std::string out;
  std::size_t column = 0;
  for (std::size_t count = 0; !plain.empty(); ++count) {
    if (count == longest) return out + "...";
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
      append_hex_escape(out += '\\', c);
    }
    if (c != '\n') ++column;
    plain.remove_prefix(length == 0 ? 1 : length);
  }
  return out;
}

[[nodiscard]] constexpr bool is_digit(char c) noexcept { return c >= '0' && c <= '9'; }

[[nodiscard]] constexpr bool is_ascii_word(char c) noexcept {
  return (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z') || c == '_' || is_digit(c);
}

[[nodiscard]] inline bool needs_quotes(std::string_view id) noexcept {
  bool needed = id.empty() || id.size() > 100;
  for (const char c : id) needed = needed || !(is_digit(id[0]) ? is_digit(c) : is_ascii_word(c));
  for (const std::string_view word : dot_keywords)
    needed = needed || equals_ignoring_case(id, word);
  return needed;
}

/// Appends `value` as a DOT identifier. DOT cannot spell a NUL, or a lone backslash before a quote,
/// a line end or the end; these are written so that they are drawn.
inline void append_dot_id(std::string& out, std::string_view value) {
  if (!needs_quotes(value)) {
    out += value;
    return;
  }
  // Graphviz refuses a quoted string above 16 KiB, but not a sum of shorter ones.
  constexpr std::size_t longest_piece = 4096;
  out += '"';
  std::size_t piece = out.size();
  for (std::size_t at = 0; at < value.size(); ++at) {
    const char c = value[at];
    const bool starts_character = (static_cast<unsigned char>(c) & 0xc0U) != 0x80;
    // The reader takes CR LF for a line end, so a real one is split as well.
    if ((out.size() - piece > longest_piece && starts_character) ||
        (c == '\n' && out.back() == '\r')) {
      piece = (out += "\" + \"").size();
    }
    const char following = at + 1 < value.size() ? value[at + 1] : '"';
    if (c == '"') {
      out += "\\\"";
    } else if (c == '\0') {
      out += "\\\\x00";
    } else if (c != '\\') {
      out += c;
    } else if (following == '"' || following == '\n' || following == '\r' || following == '\0') {
      out += "\\\\";
    } else {
      (out += c) += value[++at];
    }
  }
  out += '"';
}

}  // namespace heddle::detail
