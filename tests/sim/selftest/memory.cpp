#include "fixture.hpp"

using namespace selftest;

TEST_CASE_METHOD(fixture, "pointers know their memory, and new memory is not zero", "[sim]") {
  const auto type_of = [](const void* address) {
    cudaPointerAttributes attributes{};
    ok(cudaPointerGetAttributes(&attributes, address));
    return attributes.type;
  };
  int* pinned = nullptr;
  int* managed = nullptr;
  ok(cudaMallocHost(&pinned, 4));
  ok(cudaMallocManaged(&managed, 4));
  CHECK(type_of(device_ints(4) + 3) == cudaMemoryTypeDevice);
  CHECK(type_of(pinned) == cudaMemoryTypeHost);
  CHECK(type_of(managed) == cudaMemoryTypeManaged);
  CHECK(type_of(&value) == cudaMemoryTypeUnregistered);
  CHECK(*pinned != 0);
  CHECK(cudaMalloc(&pinned, SIZE_MAX) == cudaErrorMemoryAllocation);
}

TEST_CASE_METHOD(fixture, "cudaMemset and a pageable upload return before they land", "[sim]") {
  int* device = device_ints(2);
  value = 5;
  ok(cudaMemcpy(device, &value, 4, cudaMemcpyHostToDevice));
  value = 6;
  ok(cudaMemset(device + 1, 0, 4));
  ok(cudaStreamSynchronize(stream));
  CHECK(sim::pending_work() == 2);

  std::array<int, 2> back{};
  ok(cudaMemcpy(back.data(), device, 8, cudaMemcpyDeviceToHost));
  CHECK(back == std::array{5, 0});
}

TEST_CASE_METHOD(fixture, "an asynchronous copy reads pinned memory when it runs", "[sim]") {
  int* pinned = nullptr;
  ok(cudaMallocHost(&pinned, 4));
  int* device = device_ints(1);
  *pinned = 1;
  ok(cudaMemcpyAsync(device, pinned, 4, cudaMemcpyDefault, stream));
  ok(cudaMemcpyAsync(&value, device, 4, cudaMemcpyDefault, stream));
  *pinned = 2;
  CHECK(value == 0);
  ok(cudaStreamSynchronize(stream));
  CHECK(value == 2);
}

TEST_CASE_METHOD(fixture, "misuse of memory is refused or reported", "[sim]") {
  int* device = device_ints(2);
  SECTION("past the end") { CHECK(cudaMemset(device + 1, 0, 5) == cudaErrorInvalidValue); }
  SECTION("memset of pageable memory") { CHECK(cudaMemset(&value, 0, 4) == cudaErrorInvalidValue); }
  SECTION("wrong direction") {
    CHECK(cudaMemcpy(device, &value, 4, cudaMemcpyDeviceToHost) == cudaErrorInvalidValue);
    CHECK(violated("contradict"));
  }
  SECTION("freed twice") {
    ok(cudaFree(device));
    CHECK(cudaFree(device) == cudaErrorInvalidValue);
    CHECK(violated("freed twice"));
  }
  SECTION("freed by the wrong call") {
    CHECK(cudaFreeHost(device) == cudaErrorInvalidValue);
    CHECK(violated("mixed up"));
  }
  SECTION("freed in another stream under pending work") {
    sim::reset(1, {.interleave = false});
    device = device_ints(2);
    stream = new_stream();
    ok(cudaMemsetAsync(device, 0, 8, new_stream()));
    ok(cudaFreeAsync(device, stream));
    ok(cudaStreamSynchronize(stream));
    sim::drain();
    CHECK(violated("freed memory"));
  }
  SECTION("but a free in stream order is sound") {
    ok(cudaMemsetAsync(device, 0, 8, stream));
    ok(cudaFreeAsync(device, stream));
    sim::drain();
    CHECK(sim::violations().empty());
    CHECK(sim::live().allocations == 0);
  }
}

TEST_CASE_METHOD(fixture, "an exec may only be destroyed once a node's memory is gone", "[sim]") {
  int* device = device_ints(1);
  ok(cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, &value, device, 4, cudaMemcpyDefault));
  cudaGraphExec_t exec = instantiate(graph);
  ok(cudaGraphNodeSetEnabled(exec, node, 0));
  ok(cudaFree(device));
  REQUIRE(device_ints(1) == device);
  ok(cudaGraphExecDestroy(instantiate(graph)));
  CHECK(sim::violations().empty());
  SECTION("launch") { run(exec); }
  SECTION("enable") { ok(cudaGraphNodeSetEnabled(exec, node, 1)); }
  SECTION("setter") {
    ok(cudaGraphExecMemcpyNodeSetParams1D(exec, node, &value, device, 4, cudaMemcpyDefault));
  }
  SECTION("whole update") {
    ok(cudaGraphMemcpyNodeSetParams1D(node, &value, device, 4, cudaMemcpyDefault));
    cudaGraphExecUpdateResultInfo info{};
    ok(cudaGraphExecUpdate(exec, graph, &info));
  }
  CHECK(violated("freed memory"));
}

TEST_CASE_METHOD(fixture, "captured allocations become memory nodes", "[sim]") {
  int* scratch = nullptr;
  ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  ok(cudaMallocAsync(&scratch, 4, stream));
  ok(launch(stream, store, scratch, 8));
  ok(cudaMemcpyAsync(&value, scratch, 4, cudaMemcpyDeviceToHost, stream));
  SECTION("freed in the graph") {
    ok(cudaFreeAsync(scratch, stream));
    ok(cudaStreamEndCapture(stream, &graph));
    cudaGraphExec_t exec = instantiate(graph);
    run(exec);
    run(exec);
    CHECK(try_instantiate(graph) != cudaSuccess);
    CHECK(cudaGraphAddChildGraphNode(&node, new_graph(), nullptr, 0, graph) != cudaSuccess);
  }
  SECTION("left to the caller") {
    ok(cudaStreamEndCapture(stream, &graph));
    cudaGraphExec_t exec = instantiate(graph);
    run(exec);
    CHECK(cudaGraphLaunch(exec, stream) == cudaErrorInvalidValue);
    ok(cudaFree(scratch));
  }
  CHECK(value == 8);
  CHECK(sim::live().allocations == 0);
  CHECK(sim::violations().empty());
}
