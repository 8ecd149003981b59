#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "rule.hpp"

namespace conformance {

/// What the rules ran on.
enum class platform : std::uint8_t { simulator, hardware };

struct report {
  /// A line for each note, skipped rule and difference, and a summary as the last line.
  std::string text;
  bool passed = false;
};

/// Compares one outcome for each rule with the expected one. On hardware only a rule that heddle
/// relies on can fail the run. On the simulator a probe can too, and so can a note that crashed.
report compare(std::span<const rule> rules, std::span<const std::string> outcomes, platform ran_on);

}  // namespace conformance
