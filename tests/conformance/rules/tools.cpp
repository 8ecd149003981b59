// CUDA under compute-sanitizer.

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "../rules.hpp"

using namespace conformance;

NOTE("whether, under compute-sanitizer, a launch waits for its host node") {
  skip_unless(!on_simulator, "it needs a GPU");
  skip_unless(std::system("command -v compute-sanitizer >/dev/null") == 0,
              "compute-sanitizer is not on the PATH");
  const std::string command = "compute-sanitizer --tool memcheck \"$(readlink /proc/" +
                              std::to_string(getpid()) +
                              "/exe)\" --here 'a launch returns while its host node blocks' 2>&1";
  std::FILE* output = popen(command.c_str(), "r");
  skip_unless(output != nullptr, "compute-sanitizer did not start");
  list outcome;
  for (std::array<char, 256> line{}; std::fgets(line.data(), line.size(), output) != nullptr;) {
    const std::string text = line.data();
    outcome.add(text.substr(0, text.find('\n')));
  }
  pclose(output);
  return outcome;
}
