#include "fixture.hpp"

using namespace selftest;

TEST_CASE_METHOD(fixture, "calls are counted and logged", "[sim]") {
  sim::clear_calls();
  sim::start_log();
  new_event();
  edge_count(graph);
  new_event();
  ok(cudaGetLastError());
  CHECK(sim::calls() == 3);
  CHECK(sim::calls("cudaEventCreate") == 2);
  CHECK(sim::take_log() ==
        std::vector<std::string>{"cudaEventCreate", "cudaGraphGetEdges", "cudaEventCreate"});
}

TEST_CASE_METHOD(fixture, "live handles are counted until they are released", "[sim]") {
  int* memory = device_ints(3);
  cudaEvent_t event = new_event();
  cudaGraphExec_t exec = instantiate(graph);
  CHECK(sim::live() == sim::handle_counts{1, 1, 1, 1, 1, 12, 0});
  ok(cudaFree(memory));
  ok(cudaEventDestroy(event));
  ok(cudaGraphExecDestroy(exec));
  ok(cudaGraphDestroy(graph));
  ok(cudaStreamDestroy(stream));
  CHECK(sim::live() == sim::handle_counts{});
  CHECK(cudaStreamSynchronize(stream) == cudaErrorInvalidResourceHandle);
  CHECK(violated("destroyed stream"));
}

TEST_CASE_METHOD(fixture, "a chosen call fails once", "[sim]") {
  cudaEvent_t event = nullptr;
  SECTION("by position") {
    sim::fail_call(2, cudaErrorMemoryAllocation);
    new_graph();
    CHECK_FALSE(sim::failure_fired());
    CHECK(cudaEventCreate(&event) == cudaErrorMemoryAllocation);
    CHECK(sim::failure_fired());
    CHECK(sim::last_refusal() == "cudaEventCreate: the failure was injected");
    CHECK(sim::live().events == 0);
    CHECK(cudaEventCreate(&event) == cudaSuccess);
  }
  SECTION("by name, and a failed destroy still releases") {
    sim::fail_call("cudaGraphDestroy");
    new_event();
    CHECK(cudaGraphDestroy(graph) == cudaErrorUnknown);
    CHECK(sim::live().graphs == 0);
  }
  SECTION("a failed synchronisation still waits") {
    ok(launch(stream, store, &value, 1));
    sim::fail_call(1);
    CHECK(cudaStreamSynchronize(stream) == cudaErrorUnknown);
    CHECK(value == 1);
  }
  SECTION("unless it is cancelled") {
    sim::fail_call(1);
    sim::cancel_failure();
    CHECK(cudaEventCreate(&event) == cudaSuccess);
  }
}

TEST_CASE("without a driver or device, calls fail and leave their outputs alone", "[sim]") {
  int number = -1;
  sim::reset(1, {.driver_version = 0});
  CHECK(cudaGetDeviceCount(&number) == 35);
  CHECK(number == -1);
  CHECK(cudaFree(nullptr) == 35);
  CHECK(cudaGetLastError() == 35);
  CHECK(cudaGetLastError() == 35);
  CHECK(cudaDriverGetVersion(&number) == cudaSuccess);
  CHECK(number == 0);
  CHECK(std::string{cudaGetErrorName(cudaGetLastError())} == "cudaErrorInsufficientDriver");

  sim::reset(1, {.device_count = 0});
  CHECK(cudaGetDeviceCount(&number) == cudaErrorNoDevice);
}

TEST_CASE_METHOD(fixture, "user code is not inside the simulator", "[sim]") {
  bool seen = true;
  ok(cudaLaunchHostFunc(stream, [](void* out) { *static_cast<bool*>(out) = sim::inside; }, &seen));
  sim::drain();
  CHECK_FALSE(seen);
  CHECK_FALSE(sim::inside);
}
