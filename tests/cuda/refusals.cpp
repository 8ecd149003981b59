#include <optional>
#include <stdexcept>

#include "support/cuda_fixture.hpp"

using namespace support;

namespace {

void host_call(heddle::recorder& r, ints /*x*/, int /*unused*/) {
  on_host(r, [] {});
}

void captured_host_call(heddle::recorder& r, ints /*x*/, int /*unused*/) {
  record_calls(r, [](cudaStream_t stream) { return cudaLaunchHostFunc(stream, [](void*) {}, {}); });
}

void captured_allocation(heddle::recorder& r, ints /*x*/, int /*unused*/) {
  record_calls(r, [](cudaStream_t stream) {
    void* workspace = nullptr;
    ok(cudaMallocAsync(&workspace, 8, stream));
    return cudaFreeAsync(workspace, stream);
  });
}

void captured_upload(heddle::recorder& r, ints to, int value) {
  record_calls(r, [to, value](cudaStream_t stream) {
    return cudaMemcpyAsync(to.data(), &value, sizeof value, cudaMemcpyDefault, stream);
  });
}

std::string refusal_of(const heddle::graph& g, const heddle::executable_options& options = {}) {
  return message_of([&] { heddle::cuda_executable{g, options}.update(); });
}

}  // namespace

TEST_CASE_METHOD(cuda_fixture, "what a body or a device graph may not hold is refused by name") {
  const array x{gpu, "x"};
  const test_event event;
  const auto refused = [&](const change& closure, const char* what) {
    heddle::builder inner;
    task(inner, "culprit", x, 0, closure);
    const heddle::graph g = inner.build();
    heddle::builder outer;
    outer.if_then("if", x.view.read(), task_list{[&](heddle::builder& b) { b.include(g); }});
    const auto named = ContainsSubstring("culprit");
    CHECK_THAT(refusal_of(outer.build()), named && ContainsSubstring(what));
    CHECK_THAT(refusal_of(g, {.device_launch = true}), named && ContainsSubstring(what));
  };
  refused(host_call, "a host function");
  refused(captured_host_call, "a captured host function");
  refused(captured_allocation, "allocates");
  refused(captured_upload, "a captured copy of pageable host memory");
  refused([&](heddle::recorder& r, ints, int) { heddle::record_event(r, event); }, "an event");
  refused([](heddle::recorder& r, ints, int) { heddle::wait_event(r, nullptr); }, "null event");

  heddle::builder b;
  b.if_then("culprit", x.view.read(), only(x, 1, add));
  CHECK_THAT(refusal_of(b.build(), {.device_launch = true}),
             ContainsSubstring("culprit") && ContainsSubstring("control flow"));
}

TEST_CASE_METHOD(cuda_fixture, "a bad grid is refused by name, and can be mended") {
  const array x{gpu, "x"};
  const heddle::var<int> choice{"choice", 0};
  const heddle::launch_config configs[] = {{{1}, {1}}, {{1, 65'536}, {1}}, {{1}, {1025}},
                                           {{1}, {0}}, {{1}, {1, 1, 65}},  {{1}, {1}, 1U << 20U}};
  heddle::cuda_executable exec{
      alone("culprit", x, choice, [&](heddle::recorder& r, ints to, int c) {
        heddle::launch_kernel(r, add_kernel<>, configs[c], to.data(), to.size(), 1);
      })};
  exec.run();
  choice.set(GENERATE(1, 2, 3, 4, 5));
  CHECK_THAT(message_of<heddle::error>([&] { exec.run(); }), ContainsSubstring("culprit"));
  choice.set(0);
  exec.run();
  CHECK(x.first() == 2);
}

TEST_CASE_METHOD(cuda_fixture, "pageable memory is refused where the GPU cannot reach it") {
  int reaches_pageable = 0;
  ok(cudaDeviceGetAttribute(&reaches_pageable, cudaDevAttrPageableMemoryAccess, 0));
  if (reaches_pageable != 0) SKIP("this GPU can reach pageable memory");
  const array pageable{gpu, "pageable", 1, heddle::memory::host};
  array pinned{gpu, "pinned", 1, heddle::memory::pinned};
  SECTION("in a kernel or a fill") {
    const heddle::var<int> one{"one", 1};
    heddle::cuda_executable exec{alone("culprit", pageable, one, GENERATE(&add, &fill))};
    CHECK_THAT(message_of([&] { exec.run(); }),
               ContainsSubstring("culprit") && ContainsSubstring("\"pageable\""));
    pageable.view.set(pinned.memory.view());
    exec.run();
    CHECK(pinned.first() == 1);
  }
  SECTION("in a condition") {
    heddle::builder b;
    b.if_then("culprit", pageable.view.read(), only(pinned, 1, add));
    CHECK_THAT(refusal_of(b.build()),
               ContainsSubstring("culprit") && ContainsSubstring("\"pageable\""));
  }
  SECTION("in a body's copy") {
    heddle::builder b;
    b.if_then("if", pinned.view.read(), task_list{[&](heddle::builder& inner) {
                task(inner, "culprit", pinned, pageable, copy);
              }});
    CHECK_THAT(refusal_of(b.build()),
               ContainsSubstring("culprit") && ContainsSubstring("\"pageable\""));
  }
}

TEST_CASE_METHOD(cuda_fixture, "each backend refuses what is the other's by name") {
  const heddle::var<int> one{"one", 1};
  const array x{gpu, "x"};
  const array y{heddle::cpu_backend(), "y"};
  const change for_the_host = [](heddle::recorder& r, ints to, int by) {
    r.for_each(1, heddle::host_only(affine{to.data(), to.data(), 1, by}));
  };
  CHECK_THAT(refusal_of(alone("culprit", x, one, for_the_host)),
             ContainsSubstring("culprit") && ContainsSubstring("host_only"));
  CHECK_THAT(
      message_of([&] { heddle::cpu_executable{alone("culprit", y, one, captured_add)}.run(); }),
      ContainsSubstring("culprit"));
  CHECK_THAT(message_of([&] { heddle::cpu_executable{alone("culprit", x, one, add)}.run(); }),
             ContainsSubstring("culprit") && ContainsSubstring("device memory"));
}

TEST_CASE_METHOD(cuda_fixture, "a capture that fails names its task, ends, and can be mended") {
  const array x{gpu, "x"};
  const heddle::var<int> fault{"fault", 0};
  const test_stream side;
  const test_event fork;
  const change library = [&](heddle::recorder& r, ints to, int how) {
    record_calls(r, [&, to, how](cudaStream_t stream) {
      void* memory = nullptr;
      ok(add_on_stream(stream, to, 1));
      if (how == 1) static_cast<void>(cudaStreamSynchronize(stream));
      if (how == 2) return cudaMalloc(&memory, 8);
      if (how == 3) throw std::runtime_error{"the library gave up"};
      if (how != 4) return cudaSuccess;
      ok(cudaEventRecord(fork, stream));
      ok(cudaStreamWaitEvent(side, fork));
      return add_on_stream(side, to, 1);
    });
  };
  heddle::cuda_executable exec{alone("culprit", x, fault, library)};
  exec.run();
#if HEDDLE_TEST_SIMULATED
  const sim::handle_counts before = sim::live();
#endif
  fault.set(GENERATE(1, 2, 3, 4));
  CHECK_THAT(message_of<heddle::error>([&] { exec.run(); }),
             ContainsSubstring("culprit") &&
                 ContainsSubstring(fault.get() == 3 ? "gave up" : "may not synchronise"));
  CHECK(cudaPeekAtLastError() == cudaSuccess);
#if HEDDLE_TEST_SIMULATED
  CHECK(sim::live() == before);
#endif
  fault.set(0);
  exec.run();
  CHECK(x.first() == 2);
}

TEST_CASE_METHOD(cuda_fixture, "a relaxed capture may allocate") {
  const array x{gpu, "x"};
  const change lazy = [](heddle::recorder& r, ints to, int amount) {
    const auto calls = [=](cudaStream_t stream) {
      void* memory = nullptr;
      ok(cudaMalloc(&memory, 8));
      ok(cudaFree(memory));
      return add_on_stream(stream, to, amount);
    };
    record_calls(r, calls, cudaStreamCaptureModeRelaxed);
  };
  heddle::cuda_executable{alone("lazy", x, heddle::var<int>{"one", 1}, lazy)}.run();
  CHECK(x.first() == 1);
}

TEST_CASE_METHOD(cuda_fixture, "a host function is refused whatever would call CUDA") {
  const array x{gpu, "x"};
  const array y{gpu, "y"};
  const heddle::var<int> one{"one", 1};
  const test_stream stream;
  test_graph theirs;
  ok(cudaGraphCreate(&theirs.handle, 0));
  heddle::cuda_executable other{alone("other", y, one, add)};
  std::function<void()> misuse;
  heddle::cuda_executable exec{alone(
      "culprit", x, one, [&](heddle::recorder& r, ints, int) { on_host(r, [&] { misuse(); }); })};
  const std::function<void()> misuses[] = {[&] { exec.launch(); },
                                           [&] { exec.launch(stream); },
                                           [&] { exec.add_to(theirs); },
                                           [&] { exec.wait(); },
                                           [&] { other.launch(); },
                                           [&] { other.wait(); },
                                           [&] { static_cast<void>(y.view.busy()); },
                                           [&] { static_cast<void>(y.values()); }};
  for (const std::function<void()>& each : misuses) {
    misuse = each;
    other.launch();
    CHECK_THAT(message_of([&] { exec.run(); }), ContainsSubstring("culprit"));
  }
  misuse = [&] { CHECK_FALSE(exec.done()); };
  exec.run();
}

TEST_CASE_METHOD(cuda_fixture, "a closure cannot launch or snapshot its own executable") {
  const array x{gpu, "x"};
  test_graph theirs;
  ok(cudaGraphCreate(&theirs.handle, 0));
  const heddle::var<int> snapshots{"snapshots", GENERATE(0, 1)};
  std::optional<heddle::cuda_executable> exec;
  exec.emplace(alone("culprit", x, snapshots, [&](heddle::recorder&, ints, int snapshot) {
    if (snapshot == 0) return exec->launch();
    exec->add_to(theirs);
  }));
  CHECK_THAT(message_of([&] { exec->run(); }), ContainsSubstring("culprit"));
  CHECK_THAT(message_of([&] { exec->add_to(theirs); }), ContainsSubstring("culprit"));
}

TEST_CASE_METHOD(cuda_fixture, "options and calls that make no sense are refused") {
  const heddle::graph g = heddle::builder{}.build();
  CHECK_THAT(refusal_of(g, {.max_graphs = 0}), ContainsSubstring("max_graphs"));
  CHECK_THAT(refusal_of(g, {.max_graphs = 5}), ContainsSubstring("max_graphs"));
  CHECK_THAT(refusal_of(g, {.serial = true, .device_launch = true}), ContainsSubstring("serial"));
  heddle::cuda_executable exec{g};
  CHECK_THROWS_AS(exec.device_handle(), heddle::usage_error);
  CHECK_THROWS_AS(exec.add_to(nullptr), heddle::usage_error);
}
