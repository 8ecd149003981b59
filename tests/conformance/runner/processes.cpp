#include "processes.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <optional>
#include <system_error>
#include <thread>

namespace conformance {
namespace {

using steady = std::chrono::steady_clock;

struct child_process {
  std::size_t job = 0;
  pid_t id = 0;
  int pipe = -1;
  steady::time_point deadline;
};

// The outcome is one write, which a pipe takes whole and without a reader. Exit handlers do not
// run, since CUDA's may wait for work that the job left behind.
[[noreturn]] void run_child(const job& work, int pipe) noexcept {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const std::string line = work.run().substr(0, PIPE_BUF - 1) + '\n';
  _exit(write(pipe, line.data(), line.size()) > 0 ? 0 : 1);
}

child_process start_child(std::span<const job> jobs, std::size_t index,
                          steady::time_point deadline) {
  std::array<int, 2> ends{};
  std::fflush(nullptr);
  const pid_t id = pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0 ? fork() : -1;
  if (id < 0) {
    throw std::system_error{errno, std::generic_category(), "cannot start a process"};
  }
  if (id == 0) {
    run_child(jobs[index], ends[1]);
  }
  setpgid(id, id);
  close(ends[1]);
  return {index, id, ends[0], deadline};
}

std::optional<std::string> read_outcome(int pipe) {
  std::array<char, PIPE_BUF> line{};
  const ssize_t length = read(pipe, line.data(), line.size());
  if (length <= 0) {
    return std::nullopt;
  }
  return std::string{line.data(), static_cast<std::size_t>(length - 1)};
}

// A killed process is not waited for: one that is stuck in the driver may take long to end.
std::optional<std::string> poll_child(const child_process& child) {
  int status = 0;
  if (waitpid(child.id, &status, WNOHANG) == child.id) {
    return read_outcome(child.pipe)
        .value_or(WIFSIGNALED(status) ? fmt::format("crash ({})", strsignal(WTERMSIG(status)))
                                      : fmt::format("crash (exit {})", WEXITSTATUS(status)));
  }
  if (steady::now() < child.deadline) {
    return std::nullopt;
  }
  kill(-child.id, SIGKILL);
  return read_outcome(child.pipe).value_or("timeout");
}

}  // namespace

std::vector<std::string> run_in_processes(std::span<const job> jobs, const process_limits& limits) {
  const steady::time_point end = steady::now() + limits.total;
  std::vector<std::string> outcomes(jobs.size(), "not run");
  std::vector<child_process> running;
  std::size_t next = 0;
  const auto jobs_are_due = [&] { return next < jobs.size() && steady::now() < end; };
  const auto has_room = [&] {
    return running.empty() ||
           (running.size() < limits.parallel && !jobs[next].alone && !jobs[running[0].job].alone);
  };
  while (jobs_are_due() || !running.empty()) {
    while (jobs_are_due() && has_room()) {
      running.push_back(start_child(jobs, next++, std::min(end, steady::now() + limits.each)));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
    std::erase_if(running, [&](const child_process& child) {
      const std::optional<std::string> outcome = poll_child(child);
      if (outcome) {
        outcomes[child.job] = *outcome;
        close(child.pipe);
      }
      return outcome.has_value();
    });
  }
  return outcomes;
}

}  // namespace conformance
