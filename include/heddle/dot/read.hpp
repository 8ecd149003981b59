#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <heddle/dag/dag.hpp>
#include <heddle/dot/graph_assembler.hpp>
#include <heddle/dot/lexer.hpp>
#include <heddle/dot/options.hpp>
#include <heddle/dot/parser.hpp>

namespace heddle {
namespace detail {

/// `source` as UTF-8, or nothing if it already is. Bytes that are not valid UTF-8 are Latin-1, as
/// are all if `all_latin1`.
[[nodiscard]] inline std::optional<std::string> converted_to_utf8(std::string_view source,
                                                                  bool all_latin1) {
  std::string out;
  std::size_t copied = 0;
  for (std::size_t at = 0; at < source.size(); ++at) {
    const unsigned byte = static_cast<unsigned char>(source[at]);
    if (byte < 0x80) continue;
    if (const std::size_t length = all_latin1 ? 0 : utf8_length(source.substr(at)); length > 0) {
      at += length - 1;
      continue;
    }
    out += source.substr(copied, at - copied);
    out += static_cast<char>(0xc0U | (byte >> 6U));
    out += static_cast<char>(0x80U | (byte & 0x3fU));
    copied = at + 1;
  }
  if (copied == 0) return std::nullopt;
  out += source.substr(copied);
  return out;
}

[[nodiscard]] inline bool names_latin1(std::string_view charset) {
  constexpr std::array<std::string_view, 7> names{
      "latin1", "latin-1", "l1", "iso-8859-1", "iso_8859-1", "iso8859-1", "iso-ir-100"};
  return std::any_of(names.begin(), names.end(),
                     [&](std::string_view name) { return equals_ignoring_case(charset, name); });
}

[[nodiscard]] inline keyed_dag read_dot(std::string_view source, const parse_options& options) {
  if (source.size() > options.max_bytes) {
    throw parse_error{1, 1, text("more than {} bytes (the limit max_bytes)", options.max_bytes)};
  }
  if (source.starts_with("\xff\xfe") || source.starts_with("\xfe\xff")) {
    throw parse_error{1, 1, "the text is UTF-16; save it as UTF-8"};
  }
  const bool marked_utf8 = source.starts_with(utf8_mark);
  if (marked_utf8) source.remove_prefix(utf8_mark.size());
  if (const std::size_t nul = source.find('\0'); nul != std::string_view::npos) {
    fail_in_dot(source, nul, "a NUL byte; the text is binary or UTF-16, and must be UTF-8");
  }
  const std::optional<std::string> repaired = converted_to_utf8(source, false);
  dot_draft draft = dot_parser{repaired ? *repaired : source, options}.parse();
  // The charset may be named anywhere, so it is known only now.
  if (!marked_utf8 && names_latin1(draft.charset())) {
    const std::optional<std::string> latin1 = converted_to_utf8(source, true);
    if (latin1 && latin1 != repaired) return dot_parser{*latin1, options}.parse().finish();
  }
  return std::move(draft).finish();
}

}  // namespace detail

/// Reads one `digraph`. Nodes are numbered in order of first mention. Throws `parse_error`.
[[nodiscard]] inline dag parse_dot(std::string_view text, const parse_options& options = {}) {
  return detail::read_dot(text, options).graph;
}

}  // namespace heddle
