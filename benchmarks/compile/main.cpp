// How long nvcc takes over a client with one kernel.

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "compile_settings.hpp"
#include "support/harness.hpp"

namespace bench {
namespace {

using command = std::vector<std::string>;

command operator+(command left, const command& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

void execute(command words) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  int status = 0;
  require(posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0 &&
              waitpid(child, &status, 0) == child && status == 0,
          words[0] + " failed");
}

std::string output(std::string_view name) { return fmt::format("{}/{}", scratch_dir, name); }

sampler compiling(const char* source, const char* object, const command& flags) {
  const command words =
      command{nvcc, "-std=c++20", "--extended-lambda", "--expt-relaxed-constexpr"} +
      command(include_flags) + flags +
      command{"-c", fmt::format("{}/{}", source_dir, source), "-o", output(object)};
  return [words] { return time_of([&] { execute(words); }); };
}

/// Links the files, and runs the program, which checks its own result.
void link_and_run(const command& objects) {
  execute(command{nvcc} + objects +
          command{"-Xlinker", fmt_library, "-Xlinker", fmt::format("-rpath={}", fmt_dir), "-o",
                  output("client")});
  execute({output("client")});
}

void compile() {
  table out{"nvcc on a client with one kernel",
            "Wall time to make the object file. Targets: at most 6 times the bare file with "
            "heddle::heddle, and 3 times with heddle::compiled.",
            {"flags", "bare file", "header-only", "header-only / bare", "target", "compiled",
             "compiled / bare", "target"}};
  const std::string level = "-O2";
  if (!wanted(level)) return;
  const auto times = interleave(
      {compiling("bare.cu", "bare.o", {level}), compiling("client.cu", "header_only.o", {level}),
       compiling("client.cu", "compiled.o", {level, "-DHEDDLE_SEPARATE_COMPILATION"})},
      5);
  link_and_run({output("header_only.o")});
  link_and_run(command{output("compiled.o")} + command(compiled_libraries));
  const maybe header_only = ratio(times[1], times[0]);
  const maybe compiled = ratio(times[2], times[0]);
  out.add({level, show_time(times[0]), show_time(times[1]), show_number(header_only),
           at_most(header_only, 6), show_time(times[2]), show_number(compiled),
           at_most(compiled, 3)});
  out.print();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_sections(argc, argv, {{"compile", bench::compile}});
}
