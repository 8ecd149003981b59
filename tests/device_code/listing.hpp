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

inline std::vector<kernel> read_listing(const char* path) {
  const auto after = [](const std::string& line, std::string_view marker) {
    const std::size_t at = line.find(marker);
    return at == std::string::npos ? std::string{} : line.substr(at + marker.size());
  };
  std::vector<kernel> kernels;
  std::string architecture;
  std::ifstream file{path};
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

/// All kernels of bodies.cu, for both architectures.
inline const std::vector<kernel>& all_kernels() {
#if defined(HEDDLE_SASS_LISTING)
  static const std::vector<kernel> kernels = read_listing(HEDDLE_SASS_LISTING);
#else
  static const std::vector<kernel> kernels;
  SKIP("cuobjdump is missing");
#endif
  return kernels;
}

/// The kernel of this template with this body, once for sm_75 and once for sm_90.
inline std::vector<kernel> kernels_of(std::string_view function, std::string_view body = "") {
  const std::string mangled = std::to_string(function.size()).append(function);
  const bool fused = body == "fused_body";
  std::vector<kernel> found;
  for (const kernel& each : all_kernels()) {
    const auto has = [&each](std::string_view part) {
      return each.name.find(part) != std::string::npos;
    };
    if (has(mangled) && has(body) && has("fused_body") == fused) found.push_back(each);
  }
  CAPTURE(function, body);
  REQUIRE(found.size() == 2);
  REQUIRE(found[0].architecture == "sm_75");
  REQUIRE(found[1].architecture == "sm_90");
  return found;
}

}  // namespace sass
