#include <future>
#include <set>
#include <thread>

#include "fixture.hpp"

using namespace selftest;

namespace {

/// The orders in which a kernel on `first` and a later one on `second` run, over many seeds.
template <class Streams>
std::set<int> orders_across(Streams make_streams, bool with_event = false) {
  std::set<int> orders;
  for (std::uint64_t seed = 0; seed < 32; ++seed) {
    fixture f{seed};
    const auto [first, second] = make_streams();
    ok(launch(first, append, &f.value, 1));
    if (with_event) {
      cudaEvent_t event = new_event();
      ok(cudaEventRecord(event, first));
      ok(cudaStreamWaitEvent(second, event));
    }
    ok(launch(second, append, &f.value, 2));
    ok(cudaStreamSynchronize(second));
    sim::drain();
    orders.insert(f.value);
  }
  return orders;
}

struct host_gate {
  std::promise<void> entered;
  std::promise<void> opened;
};

}  // namespace

TEST_CASE("streams run in every order that events and the legacy stream allow", "[sim]") {
  const auto blocking = [] { return new_stream(cudaStreamDefault); };
  const std::set<int> either{12, 21};
  const std::set<int> ordered{12};
  CHECK(orders_across([&] { return std::array{blocking(), blocking()}; }) == either);
  CHECK(orders_across([] { return std::array{cudaStreamLegacy, new_stream()}; }) == either);
  CHECK(orders_across([] { return std::array{new_stream(), new_stream()}; }, true) == ordered);
  CHECK(orders_across([&] { return std::array{cudaStreamLegacy, blocking()}; }) == ordered);
  CHECK(orders_across([] { return std::array{cudaStreamPerThread, cudaStreamLegacy}; }) == ordered);
}

TEST_CASE("a synchronisation runs no more than it needs", "[sim]") {
  fixture f{1, {.interleave = false}};
  cudaEvent_t event = new_event();
  ok(launch(new_stream(), append, &f.value, 9));
  ok(launch(f.stream, append, &f.value, 1));
  ok(cudaEventRecord(event, f.stream));
  ok(launch(f.stream, append, &f.value, 2));
  CHECK(f.value == 0);
  ok(cudaEventSynchronize(event));
  CHECK(f.value == 1);
  CHECK(sim::pending_work() == 2);
}

TEST_CASE_METHOD(fixture, "queries advance only when they are told to", "[sim]") {
  cudaEvent_t event = new_event();
  CHECK(cudaEventQuery(event) == cudaSuccess);
  ok(launch(stream, store, &value, 1));
  ok(cudaEventRecord(event, stream));
  CHECK(cudaEventQuery(event) == cudaErrorNotReady);
  CHECK(cudaStreamQuery(stream) == cudaErrorNotReady);
  CHECK(cudaGetLastError() == cudaSuccess);
  CHECK(value == 0);
  sim::set_queries_advance(true);
  CHECK(cudaEventQuery(event) == cudaErrorNotReady);
  CHECK(cudaStreamQuery(stream) == cudaSuccess);
  CHECK(value == 1);
}

TEST_CASE_METHOD(fixture, "each operation takes a microsecond", "[sim]") {
  cudaEvent_t start = new_event();
  cudaEvent_t end = new_event();
  float elapsed = 0;
  CHECK(cudaEventElapsedTime(&elapsed, start, end) == cudaErrorInvalidResourceHandle);
  ok(cudaEventRecord(start, stream));
  ok(launch(stream, store, &value, 1));
  ok(launch(stream, store, &value, 2));
  ok(cudaEventRecord(end, stream));
  CHECK(cudaEventElapsedTime(&elapsed, start, end) == cudaErrorNotReady);
  ok(cudaStreamDestroy(stream));
  ok(cudaDeviceSynchronize());
  ok(cudaEventElapsedTime(&elapsed, start, end));
  CHECK(elapsed == 0.002F);
}

TEST_CASE_METHOD(fixture, "a host function may not call CUDA or throw", "[sim]") {
  SECTION("a call") {
    ok(cudaLaunchHostFunc(
        stream, [](void* out) { *static_cast<int*>(out) = cudaDeviceSynchronize(); }, &value));
    sim::drain();
    CHECK(value == cudaErrorNotPermitted);
    CHECK(violated("cudaDeviceSynchronize"));
  }
  SECTION("an exception") {
    ok(cudaLaunchHostFunc(stream, [](void*) { throw std::exception{}; }, nullptr));
    sim::drain();
    CHECK(violated("exception"));
  }
}

TEST_CASE_METHOD(fixture, "a blocked host function holds up only its stream", "[sim][threads]") {
  host_gate gate;
  const auto block = [](void* data) {
    static_cast<host_gate*>(data)->entered.set_value();
    static_cast<host_gate*>(data)->opened.get_future().wait();
  };
  ok(cudaLaunchHostFunc(stream, block, &gate));
  ok(launch(stream, append, &value, 3));
  cudaStream_t other = new_stream();
  ok(launch(other, append, &value, 1));
  ok(cudaStreamSynchronize(other));

  auto first = std::async(std::launch::async, cudaStreamSynchronize, stream);
  auto second = std::async(std::launch::async, cudaStreamSynchronize, stream);
  gate.entered.get_future().wait();
  ok(launch(other, append, &value, 2));
  ok(cudaStreamSynchronize(other));
  gate.opened.set_value();
  ok(first.get());
  ok(second.get());
  CHECK(value == 123);
}

TEST_CASE_METHOD(fixture, "threads share an exec, which never overlaps itself", "[sim][threads]") {
  const auto add = +[](int* to, int amount) { *to += amount; };
  int other = 0;
  add_kernel(graph, {}, add, &value, 1);
  add_kernel(graph, {}, add, &other, 2);
  cudaGraphExec_t exec = instantiate(graph);
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread{[exec] {
      for (int i = 0; i < 200; ++i) {
        cudaGraphLaunch(exec, cudaStreamPerThread);
        cudaStreamSynchronize(cudaStreamPerThread);
      }
    }};
  }
  threads = {};
  CHECK(value == 800);
  CHECK(other == 1600);
  CHECK(sim::pending_work() == 0);
}
