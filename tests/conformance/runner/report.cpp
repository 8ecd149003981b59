#include "report.hpp"

#include <fmt/format.h>

namespace conformance {
namespace {

bool is_finding(std::string_view outcome) {
  return outcome != "timeout" && outcome != "not run" && outcome != "violation" &&
         !outcome.starts_with("crash (") && !outcome.starts_with("unexpected ");
}

std::string difference_line(const rule& r, std::string_view outcome, platform ran_on) {
  if (ran_on == platform::simulator) {
    return fmt::format("differs: {}: expected \"{}\", simulator \"{}\"\n", r.name, r.expected,
                       outcome);
  }
  return fmt::format("differs: {}: simulator \"{}\", hardware \"{}\" ({}{})\n", r.name, r.expected,
                     outcome, r.kind == rule_kind::minor_probe ? "harmless: " : "",
                     r.kind == rule_kind::relied_on ? "HEDDLE RELIES ON THIS" : r.consequence);
}

}  // namespace

report compare(std::span<const rule> rules, std::span<const std::string> outcomes,
               platform ran_on) {
  std::string remarks;
  std::string differences;
  int agreeing = 0;
  int failing = 0;
  int differing = 0;
  int skipped = 0;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const rule& r = rules[i];
    const std::string_view outcome = outcomes[i];
    const bool must_agree = r.kind == rule_kind::relied_on || ran_on == platform::simulator;
    if (outcome.starts_with(skipped_prefix)) {
      ++skipped;
      remarks += fmt::format("skipped: {}: {}\n", r.name, outcome.substr(skipped_prefix.size()));
    } else if (outcome == "not run" && !must_agree) {
      ++skipped;
      remarks += fmt::format("skipped: {}: no time was left\n", r.name);
    } else if (r.kind == rule_kind::note && (is_finding(outcome) || !must_agree)) {
      remarks += fmt::format("note: {}: {}\n", r.name, outcome);
    } else if (outcome == r.expected) {
      ++agreeing;
    } else {
      ++(must_agree ? failing : differing);
      differences += difference_line(r, outcome, ran_on);
    }
  }
  const std::string summary =
      fmt::format("conformance on {}: {}; {} rules agree, {} fail, {} probes differ, {} skipped\n",
                  ran_on == platform::hardware ? "the GPU" : "the simulator",
                  failing == 0 ? "passed" : "FAILED", agreeing, failing, differing, skipped);
  return {remarks + differences + summary, failing == 0};
}

}  // namespace conformance
