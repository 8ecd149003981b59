// Linked into a program that runs on the simulator and knows nothing of it. The program then fails
// if it broke one of the simulator's rules.

#include <cstdio>
#include <cstdlib>

#include "sim/sim.hpp"

namespace {

void report_violations() {
  const std::vector<std::string> found = sim::violations();
  for (const std::string& each : found) std::fprintf(stderr, "violation: %s\n", each.c_str());
  if (!found.empty()) std::_Exit(EXIT_FAILURE);
}

[[maybe_unused]] const int registered = std::atexit(&report_violations);

}  // namespace
