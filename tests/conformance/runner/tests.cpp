#include <unistd.h>

#include <catch2/catch_test_macros.hpp>

#include <array>
#include <csignal>
#include <thread>

#include "processes.hpp"
#include "report.hpp"

using namespace conformance;
using namespace std::chrono_literals;
using texts = std::vector<std::string>;

namespace {

std::string answer() { return "42"; }

std::string hang() {
  std::this_thread::sleep_for(1h);
  return "woke";
}

std::string segfault() {
  std::signal(SIGSEGV, SIG_DFL);
  std::raise(SIGSEGV);
  return "survived";
}

std::string leave() { _exit(3); }

const std::array<rule, 3> sample_rules{{{"a", rule_kind::relied_on, "1", "", false, answer},
                                        {"b", rule_kind::probe, "2", "so what", false, answer},
                                        {"c", rule_kind::note, "", "", false, answer}}};

}  // namespace

TEST_CASE("a crash and a hang are outcomes, and do not stop other rules", "[conformance]") {
  const std::array<job, 4> jobs{{{segfault}, {hang}, {leave}, {answer}}};
  CHECK(run_in_processes(jobs, {.parallel = 2, .each = 2s}) ==
        texts{"crash (Segmentation fault)", "timeout", "crash (exit 3)", "42"});
}

TEST_CASE("a rule that runs alone waits for others, and holds them up", "[conformance]") {
  const process_limits limits{.parallel = 4, .total = 300ms};
  const texts second_never_starts{"timeout", "not run"};
  CHECK(run_in_processes(std::array<job, 2>{{{hang}, {answer, true}}}, limits) ==
        second_never_starts);
  CHECK(run_in_processes(std::array<job, 2>{{{hang, true}, {answer}}}, limits) ==
        second_never_starts);
  CHECK(run_in_processes(std::array<job, 2>{{{hang}, {hang}}}, limits) ==
        texts{"timeout", "timeout"});
}

TEST_CASE("on hardware a probe may differ, and a rule that heddle relies on may not",
          "[conformance]") {
  const report probed = compare(sample_rules, texts{"1", "timeout", "7 us"}, platform::hardware);
  CHECK(probed.passed);
  CHECK(probed.text ==
        "note: c: 7 us\n"
        "differs: b: simulator \"2\", hardware \"timeout\" (so what)\n"
        "conformance on the GPU: passed; 1 rules agree, 0 fail, 1 probes differ, 0 skipped\n");
  CHECK_FALSE(compare(sample_rules, texts{"0", "2", "7 us"}, platform::hardware).passed);
  CHECK_FALSE(compare(sample_rules, texts{"not run", "2", "7 us"}, platform::hardware).passed);

  const report skipping =
      compare(sample_rules, texts{"skipped: one GPU", "not run", "timeout"}, platform::hardware);
  CHECK(skipping.passed);
  CHECK(skipping.text.starts_with("skipped: a: one GPU\nskipped: b: no time was left\n"));
}

TEST_CASE("on the simulator every difference fails", "[conformance]") {
  CHECK(compare(sample_rules, texts{"1", "2", "7 us"}, platform::simulator).passed);
  CHECK_FALSE(compare(sample_rules, texts{"1", "3", "7 us"}, platform::simulator).passed);
  CHECK_FALSE(compare(sample_rules, texts{"1", "2", "timeout"}, platform::simulator).passed);
}
