#pragma once

#include <algorithm>
#include <cstddef>
#include <fstream>
#include <regex>
#include <string>
#include <string_view>
#include <vector>

#include <catch2/catch_test_macros.hpp>

// Reads what `cuobjdump -sass` prints.

namespace sass {

struct kernel {
  /// The instructions that begin with a match of `pattern`.
  [[nodiscard]] std::ptrdiff_t count(const std::string& pattern) const {
    return std::ranges::count_if(instructions, starts_with(pattern));
  }

  /// The position of the first of those from `from` on, or the number of instructions.
  [[nodiscard]] std::size_t find(const std::string& pattern, std::size_t from = 0) const {
    const auto first = instructions.begin() + static_cast<std::ptrdiff_t>(from);
    const auto found = std::find_if(first, instructions.end(), starts_with(pattern));
    return static_cast<std::size_t>(found - instructions.begin());
  }

  [[nodiscard]] bool has_in_name(std::string_view part) const {
    return name.find(part) != std::string::npos;
  }

  std::string architecture;
  std::string name;                       // mangled
  std::vector<std::string> instructions;  // without their predicates

private:
  struct starts_with {
    explicit starts_with(const std::string& pattern) : expression{pattern} {}
    bool operator()(const std::string& instruction) const {
      return std::regex_search(instruction, expression, std::regex_constants::match_continuous);
    }
    std::regex expression;
  };
};

inline std::vector<kernel> read_listing(std::istream& file) {
  const auto after = [](const std::string& line, std::string_view marker) {
    const std::size_t at = line.find(marker);
    return at == std::string::npos ? std::string{} : line.substr(at + marker.size());
  };
  std::vector<kernel> kernels;
  std::string architecture;
  for (std::string line; std::getline(file, line);) {
    if (const std::string next = after(line, "code for "); !next.empty()) architecture = next;
    if (const std::string name = after(line, "Function : "); !name.empty()) {
      kernels.push_back({architecture, name, {}});
    }
    // An instruction's line is: /*0040*/  @P0 LDG.E R0, [R2] ;  /* encoding */
    std::string text = after(line.substr(0, line.find(';')), "*/");
    if (text.empty() || kernels.empty()) continue;
    text.erase(0, text.find_first_not_of(' '));
    if (text.starts_with('@')) text.erase(0, text.find(' ') + 1);
    kernels.back().instructions.push_back(text);
  }
  return kernels;
}

/// The kernels of bodies.cu or of an example. Skips the test if they were not disassembled.
inline std::vector<kernel> listing_of([[maybe_unused]] const std::string& name) {
#if defined(HEDDLE_LISTINGS_DIR)
  std::ifstream file{HEDDLE_LISTINGS_DIR "/" + name + ".sass"};
  if (!file && name != "bodies") SKIP("the examples are not built");
  return read_listing(file);
#else
  SKIP("cuobjdump is missing");
  return {};
#endif
}

/// The kernel of this template with this body, once for sm_75 and once for sm_90.
inline std::vector<kernel> kernels_of(std::string_view function, std::string_view body = "") {
  const std::string mangled = std::to_string(function.size()).append(function);
  const bool fused = body == "fused_body";
  std::vector<kernel> found;
  for (const kernel& each : listing_of("bodies")) {
    if (each.has_in_name(mangled) && each.has_in_name(body) &&
        each.has_in_name("fused_body") == fused) {
      found.push_back(each);
    }
  }
  CAPTURE(function, body);
  REQUIRE(found.size() == 2);
  REQUIRE(found[0].architecture == "sm_75");
  REQUIRE(found[1].architecture == "sm_90");
  return found;
}

}  // namespace sass
