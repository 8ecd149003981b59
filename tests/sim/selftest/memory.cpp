#include <algorithm>
#include <map>
#include <random>

#include "fixture.hpp"

using namespace selftest;

TEST_CASE_METHOD(fixture, "new memory is not zero, and has a limit", "[sim]") {
  int* pinned = nullptr;
  ok(cudaMallocHost(&pinned, 4));
  CHECK(*pinned != 0);
  CHECK(cudaMalloc(&pinned, SIZE_MAX) == cudaErrorMemoryAllocation);
}

TEST_CASE("a device without memory pools refuses allocation on a stream", "[sim]") {
  fixture f{1, {.memory_pools = false}};
  f.value = 1;
  ok(cudaDeviceGetAttribute(&f.value, cudaDevAttrMemoryPoolsSupported, 0));
  CHECK(f.value == 0);
  void* memory = nullptr;
  CHECK(cudaMallocAsync(&memory, 4, f.stream) == cudaErrorNotSupported);
}

TEST_CASE_METHOD(fixture, "blocks of many sizes never overlap, and their space recurs", "[sim]") {
  std::map<int*, std::size_t> live;
  std::mt19937 random{1};
  int* highest = nullptr;
  for (int i = 0; i < 2000; ++i) {
    const std::size_t count = 1 + random() % 4096;
    const auto block = live.emplace(device_ints(count), count).first;
    const auto next = std::next(block);
    REQUIRE((next == live.end() || block->first + count <= next->first));
    REQUIRE((block == live.begin() ||
             std::prev(block)->first + std::prev(block)->second <= block->first));
    highest = std::max(highest, block->first);
    if (live.size() > 20) {
      ok(cudaFree(live.extract(std::next(live.begin(), 1 + i % 20)).key()));
    }
  }
  CHECK(highest - live.begin()->first < 400 * 4096);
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

TEST_CASE_METHOD(fixture, "misuse of memory is a violation", "[sim]") {
  int* device = device_ints(2);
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
