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
  std::erase(words, "");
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

void compile() {
  table out{"nvcc on a client with one kernel",
            "Wall time to make the object file. Target: at most 6 times the bare file.",
            {"flags", "bare file", "heddle", "heddle / bare", "target", "separate compilation",
             "separate / bare", "target"}};
  for (const std::string level : {"", "-O3"}) {
    const std::string label = level.empty() ? "default" : level;
    if (!wanted(label) || (options().quick && !level.empty())) continue;
    const auto times = interleave(
        {compiling("bare.cu", "bare.o", {level}), compiling("client.cu", "client.o", {level}),
         compiling("client.cu", "separate.o", {level, "-DHEDDLE_SEPARATE_COMPILATION"})},
        3);
    execute({nvcc, output("client.o"), "-Xlinker", fmt_library, "-Xlinker",
             fmt::format("-rpath={}", fmt_dir), "-o", output("client")});
    execute({output("client")});
    const maybe whole = ratio(times[1], times[0]);
    const maybe separate = ratio(times[2], times[0]);
    out.add({label, show_time(times[0]), show_time(times[1]), show_number(whole), at_most(whole, 6),
             show_time(times[2]), show_number(separate), at_most(separate, 6)});
  }
  out.print();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_sections(argc, argv, {{"compile", bench::compile}});
}
