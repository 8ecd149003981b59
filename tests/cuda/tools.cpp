#include "support/cuda_fixture.hpp"
#include "support/tool_cases.hpp"

using namespace support;

TEST_CASE_METHOD(cuda_fixture, "the checking mode finds false declarations on CUDA") {
  check_finds_false_declarations(gpu);
}

TEST_CASE_METHOD(cuda_fixture, "a CUDA profile times each task") {
  profile_times_each_task(gpu, GENERATE(false, true));
}
