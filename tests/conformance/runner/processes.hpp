#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace conformance {

/// Code for a process of its own.
struct job {
  std::function<std::string()> run;
  /// No other job runs at the same time.
  bool alone = false;
};

struct process_limits {
  std::size_t parallel = 1;
  std::chrono::milliseconds each{10'000};
  std::chrono::milliseconds total{50'000};
};

/// Starts the jobs in order, each in a forked process, and gives what each returned. That is
/// "crash (HOW)" if the process ended any other way, "timeout" if it outlasted a limit, and
/// "not run" if no time was left. The caller must have one thread, and must not have used CUDA.
std::vector<std::string> run_in_processes(std::span<const job> jobs, const process_limits& limits);

}  // namespace conformance
