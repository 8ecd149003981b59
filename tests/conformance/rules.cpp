#include "rules.hpp"

#include <algorithm>
#include <stdexcept>

#ifndef __CUDACC__
#include "sim/sim.hpp"
#endif

using namespace conformance;

namespace {

[[maybe_unused]] bool violation_expected = false;

/// A rule that ends early throws its outcome.
std::string run_once(const rule& r) {
  try {
    return r.run();
  } catch (const std::runtime_error& early) {
    return early.what();
  }
}

#ifndef __CUDACC__
std::string run_on_simulator(const rule& r, std::uint64_t seed) {
  sim::reset(seed, {.device_count = 2});
  std::string outcome = run_once(r);
  if (sim::violations().empty() == violation_expected) {
    return violation_expected ? "no violation" : "violation";
  }
  return outcome;
}
#endif

}  // namespace

namespace conformance {

std::vector<rule>& all_rules() {
  static std::vector<rule> rules;
  return rules;
}

std::string outcome_of(const rule& r) {
#ifdef __CUDACC__
  return run_once(r);
#else
  const std::uint64_t seeds = r.alone || r.kind == rule_kind::note ? 1 : 8;
  std::string outcome = run_on_simulator(r, 0);
  for (std::uint64_t seed = 1; seed < seeds && outcome == r.expected; ++seed) {
    outcome = run_on_simulator(r, seed);
  }
  return outcome;
#endif
}

void skip_unless(bool holds, const char* reason) {
  if (!holds) {
    throw std::runtime_error{std::string{skipped_prefix} + reason};
  }
}

void require_version(int version) {
  int driver = 0;
  must(cudaDriverGetVersion(&driver));
  skip_unless(std::min(driver, CUDART_VERSION) >= version, "the driver or toolkit is too old");
}

void require_two_devices() {
  int count = 0;
  must(cudaGetDeviceCount(&count));
  skip_unless(count >= 2, "it needs two GPUs");
}

void expect_violation() { violation_expected = on_simulator; }

void must(cudaError_t status, const char* file, int line) {
  if (status != cudaSuccess) {
    const std::string path = file;
    throw std::runtime_error{std::string{"unexpected "} + cudaGetErrorName(status) + " at " +
                             path.substr(path.rfind('/') + 1) + ':' + std::to_string(line)};
  }
}

}  // namespace conformance
