#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <heddle/dag/when.hpp>
#include <heddle/detail/text.hpp>
#include <heddle/platform/config.hpp>

namespace heddle {

HEDDLE_ENTRY std::string when_term(std::string_view condition, std::string_view value) {
  std::string term = detail::escape_text(condition, "=&");
  term += '=';
  term += detail::escape_text(value, "=&");
  return term;
}

HEDDLE_ENTRY bool detail::is_valid_when(std::string_view when) {
  for (list_reader terms{when, "&&"}; !terms.done();) {
    const std::string_view term = terms.next();
    const std::size_t equals = term.find('=');
    if (equals == std::string_view::npos || equals != term.rfind('=')) return false;
  }
  return true;
}

}  // namespace heddle
