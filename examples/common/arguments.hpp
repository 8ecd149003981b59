#pragma once

#include <charconv>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <span>
#include <stdexcept>
#include <string_view>

#include <fmt/core.h>
#include <heddle/heddle.hpp>

// The command line and the exit status of an example.

namespace example {

/// An option `--name N`. Its value starts as the default.
struct number_option {
  std::string_view name;
  std::string_view help;
  std::size_t& value;
  std::size_t quick;
  std::size_t least;
  std::size_t most;
};

/// The options that every example has.
struct settings {
  bool cpu = false;
  bool serial = false;

  [[nodiscard]] heddle::backend backend() const {
    return cpu ? heddle::cpu_backend() : heddle::best_backend();
  }
};

inline void print_help(std::string_view name, std::string_view summary,
                       std::span<const number_option> numbers) {
  fmt::print("usage: {} [OPTION...]\n\n{}\n\n", name, summary);
  for (const number_option& option : numbers) {
    fmt::print("  {:<12}{}, from {} to {} (default {})\n", fmt::format("{} N", option.name),
               option.help, option.least, option.most, option.value);
  }
  fmt::print(
      "  --quick     default to a very small problem\n"
      "  --cpu       use the CPU even if there is a GPU\n"
      "  --serial    run the tasks one by one, on one thread or one stream\n"
      "  --help      print this text\n");
}

inline void read_number(std::span<const number_option> numbers, std::string_view name,
                        std::string_view text) {
  for (const number_option& option : numbers) {
    if (option.name != name) continue;
    const auto [end, status] =
        std::from_chars(text.data(), text.data() + text.size(), option.value);
    if (status == std::errc{} && end == text.data() + text.size() && option.value >= option.least &&
        option.value <= option.most) {
      return;
    }
    throw std::invalid_argument{
        fmt::format("{} needs a number from {} to {}", name, option.least, option.most)};
  }
  throw std::invalid_argument{fmt::format("unknown option \"{}\"", name)};
}

inline settings read_options(std::span<char*> words, std::span<const number_option> numbers) {
  for (const std::string_view word : words) {
    if (word != "--quick") continue;
    for (const number_option& option : numbers) option.value = option.quick;
  }
  settings chosen;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string_view word = words[at];
    if (word == "--cpu") {
      chosen.cpu = true;
    } else if (word == "--serial") {
      chosen.serial = true;
    } else if (word != "--quick") {
      ++at;
      read_number(numbers, word, at < words.size() ? words[at] : "");
    }
  }
  return chosen;
}

/// Reads the command line and calls `body(settings)`. Returns the exit status: 0, or 1 if the body
/// throws, or 2 for a bad command line.
template <class Body>
int run(int argc, char** argv, std::string_view name, std::string_view summary,
        std::span<const number_option> numbers, Body body) {
  const std::span<char*> words{argv + 1, argv + argc};
  for (const std::string_view word : words) {
    if (word != "--help" && word != "-h") continue;
    print_help(name, summary, numbers);
    return 0;
  }
  settings chosen;
  try {
    chosen = read_options(words, numbers);
  } catch (const std::invalid_argument& mistake) {
    fmt::print(stderr, "{}: {}; see --help\n", name, mistake.what());
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);  // progress shows through a pipe too
  try {
    body(chosen);
    return 0;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "{}: {}\n", name, failure.what());
    return 1;
  }
}

}  // namespace example
