#pragma once

#include <heddle/detail/format.hpp>
#include <heddle/error.hpp>

namespace heddle {

HEDDLE_ENTRY parse_error::parse_error(std::size_t line, std::size_t column,
                                      const std::string& message)
    : error{detail::text("line {}, column {}: {}", line, column, message)},
      line_{line},
      column_{column} {}

}  // namespace heddle
