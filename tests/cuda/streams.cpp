#include <optional>

#include "support/cuda_fixture.hpp"

using namespace support;

TEST_CASE_METHOD(cuda_fixture, "launches on the caller's streams run in order") {
  array x{gpu, "x"};
  const heddle::var<int> digit{"digit", 0};
  const test_stream one;
  const test_stream two;
  heddle::cuda_executable exec{alone("append", x, digit, append),
                               {.serial = GENERATE(false, true)}};
  ok(add_on_stream(one, x.memory.view(), 9));
  for (cudaStream_t stream :
       {one.handle, two.handle, exec.stream(), cudaStream_t{}, cudaStreamPerThread, two.handle}) {
    digit.set(digit.get() + 1);
    exec.launch(stream);
  }
  two.wait();
  CHECK(x.first() == 9'123'456);
}

TEST_CASE_METHOD(cuda_fixture, "graphs that share variables run in launch order") {
  const array x{gpu, "x"};
  const array y{gpu, "y"};
  const heddle::var<int> digit{"digit", 1};
  heddle::cuda_executable on_x{alone("x", x, digit, append)};
  heddle::cuda_executable also_on_x{alone("x too", x, digit, append)};
  heddle::cuda_executable on_y{alone("y", y, digit, append)};
  for (int round = 0; round < 3; ++round) {
    on_x.launch();
    digit.set(digit.get() + 1);
    also_on_x.launch();
    digit.set(digit.get() + 1);
  }
  swap(x.view, y.view);
  on_y.run();
  CHECK(x.first() == 1'234'567);
}

TEST_CASE_METHOD(cuda_fixture, "a variable is busy until its launch ends, and streams can wait",
                 "[gated]") {
  array x{gpu, "x"};
  const array idle{gpu, "idle"};
  const test_stream stream;
  ok(add_on_stream(stream, x.memory.view(), 1));  // loading a kernel may wait for the device
  stream.wait();
  gate held;
  heddle::builder b;
  task(b, "gated", x, 2, [&held](heddle::recorder& r, ints to, int digit) {
    on_host(r, [&held] { held.pass(); });
    append(r, to, digit);
  });
  heddle::cuda_executable exec{b.build()};
  exec.launch();
  CHECK(x.view.busy());
  CHECK_FALSE(idle.view.busy());
  CHECK_FALSE(exec.done());
  heddle::stream_wait(stream, x.view, idle.view);
  held.open();
  ok(add_on_stream(stream, x.memory.view(), 1));
  stream.wait();
  CHECK(x.first() == 13);
  CHECK_FALSE(x.view.busy());
}

TEST_CASE_METHOD(cuda_fixture, "a snapshot keeps its values, and outlives its executable") {
  const bool captured = GENERATE(false, true);
  const bool with_control_flow = GENERATE(false, true);
  {
    array x{gpu, "x"};
    int calls = 0;
    test_graph theirs;
    {
      const heddle::var<int> digit{"digit", 2};
      heddle::builder b;
      const auto scratch = b.temporary<int>("scratch", 1);
      task(b, "append", x, digit, append);
      b.task("out", scratch.write(), x.view.read(), transfer{copy});
      b.task("in", x.view.write(), scratch.read(), transfer{plus_one});
      task(b, "count", x, 0, [&calls](heddle::recorder& r, ints /*x*/, int /*unused*/) {
        on_host(r, [&calls] { ++calls; });
      });
      const heddle::task_id skipped = task(b, "skipped", x, 7, append);
      if (with_control_flow) b.if_then("if", x.view.read(), only(x, 0, captured_add));
      heddle::cuda_executable exec{b.build()};
      exec.enable(skipped, false);
      const test_stream stream;
      ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
      ok(add_on_stream(stream, x.memory.view(), 1));
      if (captured) exec.launch(stream);
      if (captured) ok(add_on_stream(stream, x.memory.view(), 1));
      ok(cudaStreamEndCapture(stream, &theirs.handle));
      if (!captured) CHECK(exec.add_to(theirs, nodes_of(theirs)) != nullptr);
      digit.set(8);
      exec.update();
    }
    CHECK(x.first() == 0);
    const test_exec replay{theirs};
    ok(cudaGraphDestroy(std::exchange(theirs.handle, nullptr)));
    free_snapshots();
    replay.run();
    replay.run();
    CHECK(x.first() == (captured ? 154 : 143));
    CHECK(calls == 2);
  }
  free_snapshots();
}

TEST_CASE_METHOD(cuda_fixture, "an executable outlives its graph, and its destructor waits") {
  const array x{gpu, "x"};
  const heddle::var<int> amount{"amount", 1};
  std::optional<heddle::cuda_executable> exec{alone("add", x, amount, add)};
  exec->launch();
  amount.set(10);
  exec->launch();
  exec.reset();
  CHECK(x.first() == 11);
}
