#pragma once

// How a rule is written. Each runs in a fresh process, and need not release what it makes.

#include <cuda_runtime.h>

#include <string>
#include <type_traits>
#include <vector>

#include "runner/rule.hpp"

namespace conformance {

#ifdef __CUDACC__
inline constexpr bool on_simulator = false;
#else
inline constexpr bool on_simulator = true;
#endif

/// The rules that the macros below have defined.
std::vector<rule>& all_rules();

/// Runs a rule in this process. On the simulator it does so for several seeds, and a violation that
/// the rule did not expect makes the outcome "violation".
std::string outcome_of(const rule& r);

/// Ends the rule as skipped unless `holds`.
void skip_unless(bool holds, const char* reason);
/// Skips the rule unless toolkit and driver have this version, such as 12090.
void require_version(int version);
/// Skips the rule on a machine with one GPU.
void require_two_devices();
/// Says that the simulator reports a violation in this rule, besides the outcome.
void expect_violation();

/// Ends the rule with the outcome "unexpected ERROR at FILE:LINE" if the call failed.
void must(cudaError_t status, const char* file = __builtin_FILE(), int line = __builtin_LINE());

/// "accepted" or "refused", for calls whose error code is not documented.
inline std::string verdict(cudaError_t status) {
  return status == cudaSuccess ? "accepted" : "refused";
}

/// Joins texts, numbers, truth values and error codes into an outcome. Make it with braces, which
/// evaluate the parts from left to right.
class list {
public:
  template <class... Parts>
  explicit list(const Parts... parts) {
    (add(parts), ...);
  }

  template <class Part>
  void add(const Part& part) {
    text_ += text_.empty() ? "" : ", ";
    if constexpr (std::is_same_v<Part, cudaError_t>) {
      text_ += cudaGetErrorName(part);
    } else if constexpr (std::is_same_v<Part, bool>) {
      text_ += part ? "yes" : "no";
    } else if constexpr (std::is_integral_v<Part>) {
      text_ += std::to_string(part);
    } else {
      text_ += part;
    }
  }

  operator std::string() const { return text_; }

private:
  std::string text_;
};

/// Adds a rule to `all_rules` when the program starts.
struct registration {
  explicit registration(const rule& r) { all_rules().push_back(r); }
};

}  // namespace conformance

#define CONFORMANCE_DEFINE(number, ...)                                                       \
  static std::string rule_##number();                                                         \
  static const conformance::registration registration_##number{{__VA_ARGS__, rule_##number}}; \
  static std::string rule_##number()
#define CONFORMANCE_NUMBERED(number, ...) CONFORMANCE_DEFINE(number, __VA_ARGS__)
#define CONFORMANCE_RULE(name, kind, ...) \
  CONFORMANCE_NUMBERED(__COUNTER__, name, conformance::rule_kind::kind, __VA_ARGS__)

// Each of these heads the body of a function that returns the outcome. See `rule` for the parts.
#define RELIED_ON(name, expected) CONFORMANCE_RULE(name, relied_on, expected, "", false)
#define PROBE(name, expected, consequence) \
  CONFORMANCE_RULE(name, probe, expected, consequence, false)
#define MINOR_PROBE(name, expected, consequence) \
  CONFORMANCE_RULE(name, minor_probe, expected, consequence, false)
#define NOTE(name) CONFORMANCE_RULE(name, note, "", "", false)
// The same, for rules that no other may run beside.
#define TIMED_PROBE(name, expected, consequence) \
  CONFORMANCE_RULE(name, probe, expected, consequence, true)
#define TIMED_NOTE(name) CONFORMANCE_RULE(name, note, "", "", true)
