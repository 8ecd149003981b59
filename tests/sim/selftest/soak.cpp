#include <malloc.h>

#include "fixture.hpp"

using namespace selftest;

TEST_CASE_METHOD(fixture, "updates and launches do not accumulate memory", "[sim]") {
  node = add_kernel(graph, {}, store, &value, 0);
  cudaGraphExec_t exec = instantiate(graph);
  cudaEvent_t event = new_event();
  const auto cycle = [&](int count) {
    for (int i = 1; i <= count; ++i) {
      ok(cudaGraphExecKernelNodeSetParams(exec, node, kernel_params{store, &value, i}.get()));
      ok(cudaGraphLaunch(exec, stream));
      ok(cudaEventRecord(event, stream));
      ok(cudaFree(device_ints(1)));
      if (i % 100 == 0) {
        ok(cudaEventSynchronize(event));
      }
    }
    return mallinfo2().uordblks;
  };
  const std::size_t warm = cycle(1000);
  CHECK(cycle(10000) <= warm + 64 * 1024);
  CHECK(value == 10000);
}
