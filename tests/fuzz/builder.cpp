#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "support/model.hpp"

// The bytes choose a program, which is then held against the order oracle or the serial
// interpreter.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  support::dice roll{std::span{data, size}};
  std::string problem;
  if (!roll.one_in(3)) {
    problem = support::compare_with_oracle(roll, 48);
  } else if (!support::follows_the_rule(roll, heddle::cpu_backend(),
                                        {.options = {.threads = 1}, .control_flow = true}, 24)) {
    problem = "the result is not the serial one";
  }
  if (problem.empty()) return 0;
  std::puts(problem.c_str());
  std::abort();
}
