#include <heddle/profile.hpp>

int main() {
  heddle::builder b;
  b.host("timed", [] {});
  heddle::cpu_executable step{b.build(), {.profile = true}};
  step.run();
  const heddle::profile times = heddle::profile_of(step);
  const bool named = heddle::to_chrome_trace(times).find("timed") != std::string::npos &&
                     heddle::to_dot(times).find("timed") != std::string::npos;
  return named && heddle::measured_costs(times).node_count() == 1 ? 0 : 1;
}
