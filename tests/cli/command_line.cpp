#include "../../examples/common/command_line.hpp"

#include <string>
#include <string_view>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace {

using word_list = std::vector<std::string_view>;

/// A program with one of each kind of argument.
struct small_program {
  command_line::parser::result parse(std::vector<const char*> words) {
    command_line::parser parser;
    parser.request("--help");
    parser.flag("--no-cache", cache, false);
    parser.option("--tag", [this](std::string_view tag) { tags.push_back(tag); });
    words.insert(words.begin(), "program");
    return parser.parse(static_cast<int>(words.size()), words.data());
  }

  bool cache = true;
  word_list tags;
};

}  // namespace

TEST_CASE("options take either form, repeat, and mix with operands") {
  small_program program;
  const auto parsed =
      program.parse({"a", "--tag", "--help", "-", "--tag=x=y", "--no-cache", "--tag=", ""});
  CHECK(parsed.request.empty());
  CHECK(parsed.operands == word_list{"a", "-", ""});
  CHECK(program.tags == word_list{"--help", "x=y", ""});
  CHECK_FALSE(program.cache);
}

TEST_CASE("a request ends the parse and wins over a mistake") {
  small_program program;
  CHECK(program.parse({"--help", "--no-cache"}).request == "--help");
  CHECK(program.cache);
  CHECK(program.parse({"--unknown", "--help"}).request == "--help");
}

TEST_CASE("a mistake names its word") {
  small_program program;
  CHECK_THROWS_WITH(program.parse({"--tags=1"}), "unknown option '--tags'");
  CHECK_THROWS_WITH(program.parse({"--tag"}), "--tag needs a value");
  CHECK_THROWS_WITH(program.parse({"--no-cache=1"}), "--no-cache takes no value");
}

TEST_CASE("a number is digits alone, and fits") {
  CHECK(command_line::whole_number("0") == 0U);
  CHECK(command_line::positive_number("-n", "12") == 12);
  for (const char* text : {"", "-1", "+1", " 1", "1x", "1.0", "99999999999999999999999"}) {
    CAPTURE(text);
    CHECK_FALSE(command_line::whole_number(text));
  }
  CHECK_THROWS_WITH(command_line::positive_number("-n", "0"),
                    "-n needs a whole number above 0; got '0'");
}
