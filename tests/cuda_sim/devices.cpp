// Machines with several devices, and devices that can read pageable memory.

#include <optional>
#include <thread>

#include "support/cuda_fixture.hpp"

using namespace support;

TEST_CASE_METHOD(cuda_fixture,
                 "a thread that never chose a device creates no context on device 0") {
  sim::reset(1, {.device_count = 2});
  ok(cudaSetDevice(1));
  std::optional<array> x{std::in_place, gpu, "x"};
  std::optional<array> pinned{std::in_place, gpu, "pinned", 1, heddle::memory::pinned};
  const heddle::var<int> size{"size", 1};
  heddle::builder b;
  b.task("scratch", b.temporary<int>("scratch", size).write(), size.read(), change{fill});
  task(b, "add", *x, size, captured_add);
  std::optional<heddle::cuda_executable> exec{std::in_place, b.build(),
                                              heddle::executable_options{.profile = true}};
  int found = 0;
  int current = -1;
  std::thread{[&] {
    exec->launch();
    static_cast<void>(x->view.busy());
    size.set(1000);
    exec->launch(exec->stream());
    exec->wait();
    found = x->first() + pinned->first();
    exec->launch();
    x->view.wait();
    exec.reset();
    x.reset();
    pinned.reset();
    static_cast<void>(cudaGetDevice(&current));
  }}.join();
  CHECK(found == 1001);
  CHECK(current == 0);
  CHECK_FALSE(sim::has_context(0));
}

TEST_CASE_METHOD(cuda_fixture, "another device's memory is refused until there is peer access") {
  sim::reset(1, {.device_count = 2, .pageable_memory_access = GENERATE(false, true)});
  ok(cudaSetDevice(1));
  array far{gpu, "far"};
  far.assign({4});
  ok(cudaSetDevice(0));
  const array near{gpu, "near"};
  heddle::builder b;
  SECTION("in a kernel") { task(b, "culprit", near, far, plus_one); }
  SECTION("in a body's copy") {
    task(b, "go", near, 1, fill);
    b.if_then("if", near.view.read(), task_list{[&](heddle::builder& body) {
                task(body, "culprit", near, far, copy);
                task(body, "add", near, 1, add);
              }});
  }
  heddle::cuda_executable exec{b.build()};
  CHECK_THAT(message_of([&] { exec.run(); }), ContainsSubstring("culprit") &&
                                                  ContainsSubstring("\"far\"") &&
                                                  ContainsSubstring("another device"));
  ok(cudaDeviceEnablePeerAccess(1, 0));
  exec.run();
  CHECK(near.first() == 5);
}

TEST_CASE_METHOD(cuda_fixture, "a copy between a temporary and a peer is a kernel") {
  sim::reset(1, {.device_count = 2});
  ok(cudaSetDevice(1));
  const array far{gpu, "far"};
  ok(cudaSetDevice(0));
  const bool peers = GENERATE(false, true);
  if (peers) ok(cudaDeviceEnablePeerAccess(1, 0));
  const heddle::var<int> seven{"seven", 7};
  heddle::builder b;
  const auto scratch = b.temporary<int>("scratch", 1);
  b.task("fill", scratch.write(), seven.read(), change{fill});
  b.task("send", far.view.write(), scratch.read(), transfer{copy});
  heddle::cuda_executable exec{b.build()};
  exec.run();
  CHECK(types_in(exec.native_graph())[1] ==
        (peers ? cudaGraphNodeTypeKernel : cudaGraphNodeTypeMemcpy));
  CHECK(far.first() == 7);
}

TEST_CASE_METHOD(cuda_fixture, "a GPU that reads pageable memory fills and copies it anywhere") {
  sim::reset(1, {.pageable_memory_access = true});
  const array x{gpu, "x", 1, heddle::memory::host};
  const array y{gpu, "y", 1, heddle::memory::host};
  heddle::builder b;
  task(b, "fill", x, 2, fill);
  task(b, "add", x, 1, add);
  b.if_then("if", x.view.read(),
            task_list{[&](heddle::builder& body) { task(body, "copy", y, x, copy); }});
  heddle::cuda_executable{b.build(), {.serial = GENERATE(false, true)}}.run();
  CHECK(y.first() == 3);
}
