#pragma once

#include <charconv>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

// The one argument parser of the examples, heddle-dag and the benchmarks. It needs only the
// standard library.

namespace command_line {

/// The command line is wrong. The message names the word at fault.
class error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// The number that all of `text` spells in decimal digits, or nothing.
inline std::optional<std::size_t> whole_number(std::string_view text) {
  std::size_t number = 0;
  const char* const first = std::to_address(text.begin());
  const char* const last = first + text.size();
  const std::from_chars_result result = std::from_chars(first, last, number);
  if (result.ec != std::errc{} || result.ptr != last) return std::nullopt;
  return number;
}

/// The value of `option` as a number. Throws `error` unless it is above 0.
inline std::size_t positive_number(std::string_view option, std::string_view value) {
  const std::size_t number = whole_number(value).value_or(0);
  if (number > 0) return number;
  throw error{std::string{option} + " needs a whole number above 0; got '" + std::string{value} +
              "'"};
}

/// Declare the flags and options, then call `parse`. An option's value is the next word, whatever
/// it is, or follows `=`. Options may be repeated, and may come before, between or after the
/// operands: the words that do not start with `-`, and `-` itself.
///
/// The parser refers to the names and variables that it is given.
class parser {
public:
  /// What `parse` leaves for the caller.
  struct result {
    std::string_view request;  ///< The request that stopped the parse, or empty.
    std::vector<std::string_view> operands;
  };

  /// A flag, which sets `target` to `value`.
  void flag(std::string_view name, bool& target, bool value = true) {
    add(name, form::flag, [&target, value](std::string_view) { target = value; });
  }

  /// An option with a value. `take` gets each in turn, and throws `error` for a bad one.
  void option(std::string_view name, std::function<void(std::string_view)> take) {
    add(name, form::option, std::move(take));
  }

  /// A flag such as --help, which asks for something other than a run. It also wins over a mistake
  /// anywhere on the line.
  void request(std::string_view name) { add(name, form::request, nullptr); }

  /// Reads the arguments of `main` from left to right, up to the first request. Throws `error`.
  [[nodiscard]] result parse(int argc, const char* const* argv) const {
    try {
      return read(argc, argv);
    } catch (const error&) {
      for (int at = 1; at < argc; ++at) {
        const entry* const known = find(argv[at]);
        if (known != nullptr && known->kind == form::request) return {known->name, {}};
      }
      throw;
    }
  }

private:
  enum class form { flag, option, request };

  struct entry {
    std::string_view name;
    form kind;
    std::function<void(std::string_view)> take;
  };

  void add(std::string_view name, form kind, std::function<void(std::string_view)> take) {
    entries_.push_back({name, kind, std::move(take)});
  }

  [[nodiscard]] const entry* find(std::string_view name) const {
    for (const entry& each : entries_) {
      if (each.name == name) return &each;
    }
    return nullptr;
  }

  [[nodiscard]] result read(int argc, const char* const* argv) const {
    result parsed;
    for (int at = 1; at < argc && parsed.request.empty(); ++at) {
      const std::string_view word = argv[at];
      if (word.size() < 2 || word.front() != '-') {
        parsed.operands.push_back(word);
        continue;
      }
      const std::size_t equals = word.find('=');
      const std::string name{word.substr(0, equals)};
      const entry* const known = find(name);
      if (known == nullptr) throw error{"unknown option '" + name + "'"};
      if (equals != std::string_view::npos) {
        if (known->kind != form::option) throw error{name + " takes no value"};
        known->take(word.substr(equals + 1));
      } else if (known->kind == form::request) {
        parsed.request = known->name;
      } else if (known->kind == form::flag) {
        known->take({});
      } else {
        ++at;
        if (at == argc) throw error{name + " needs a value"};
        known->take(argv[at]);
      }
    }
    return parsed;
  }

  std::vector<entry> entries_;
};

}  // namespace command_line
