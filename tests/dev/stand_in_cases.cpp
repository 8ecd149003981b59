// Stands in for a GPU test program. It is a real Catch2 program, so the stage runner is tested on
// real listings, reports and exit statuses. STAND_IN_CASES says how the middle case behaves.

#include <chrono>
#include <cstdlib>
#include <string_view>
#include <thread>

#include <catch2/catch_test_macros.hpp>

namespace {

bool told_to(std::string_view behaviour) {
  const char* const given = std::getenv("STAND_IN_CASES");
  return given != nullptr && given == behaviour;
}

bool first_case_ran = false;
/// Like a CUDA context after a fault, which fails every later case of the process.
bool spoiled = false;

void ordinary_case() {
  if (told_to("skip-all")) SKIP("there is no GPU");
  REQUIRE_FALSE(spoiled);
}

}  // namespace

TEST_CASE("the first case", "[kernels]") {
  first_case_ran = true;
  ordinary_case();
}

TEST_CASE("the middle case") {
  if (told_to("crash")) std::abort();
  if (told_to("hang")) std::this_thread::sleep_for(std::chrono::minutes{5});
  if (told_to("skip")) SKIP("it needs <two> GPUs");
  if (told_to("lose-gpu")) SKIP("there is no GPU");
  if (told_to("fail-after-first")) REQUIRE_FALSE(first_case_ran);
  spoiled = told_to("fail");
  ordinary_case();
}

TEST_CASE(R"(a name with a comma, "quotes", <a> & [b], ~c, a\b, it's 2*3)") { ordinary_case(); }

TEST_CASE("a slow case", "[kernels][slow]") { ordinary_case(); }

TEST_CASE("a gated case", "[gated]") { ordinary_case(); }
