#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace conformance {

/// What a difference between hardware and the simulator means. Rules run in this order, so that
/// those that matter least are left out if time runs short.
enum class rule_kind : std::uint8_t {
  /// heddle is wrong if the hardware differs, so the run fails.
  relied_on,
  /// The simulator guesses, or is strict on purpose. A difference is printed.
  probe,
  /// Has no expected outcome. What it finds is printed.
  note,
  /// A probe whose outcome changes nothing for heddle.
  minor_probe,
};

/// An experiment with raw CUDA calls.
struct rule {
  std::string_view name;
  rule_kind kind = rule_kind::relied_on;
  /// The simulator's outcome. Empty for a note.
  std::string_view expected;
  /// For a probe: what follows for heddle if the hardware differs, or why nothing does.
  std::string_view consequence;
  /// It depends on time, so no other rule may run meanwhile.
  bool alone = false;
  /// Gives the outcome: one short line.
  std::string (*run)() = nullptr;
};

/// Starts the outcome of a rule that cannot run here. The reason follows.
inline constexpr std::string_view skipped_prefix = "skipped: ";

}  // namespace conformance
