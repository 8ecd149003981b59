// Captures of heddle's that allocate or repeat, and heddle beside captures of the user's.

#include <optional>
#include <thread>

#include "support/cuda_fixture.hpp"

using namespace support;

namespace {

/// to = from, by way of memory that lives within the call.
void copy_through_scratch(heddle::recorder& r, ints to, const_ints from) {
  record_calls(r, [=](cudaStream_t stream) {
    void* scratch = nullptr;
    ok(cudaMallocAsync(&scratch, to.size_bytes(), stream));
    ok(cudaMemcpyAsync(scratch, from.data(), to.size_bytes(), cudaMemcpyDefault, stream));
    ok(cudaMemcpyAsync(to.data(), scratch, to.size_bytes(), cudaMemcpyDefault, stream));
    return cudaFreeAsync(scratch, stream);
  });
}

void skip_unless_captures_may_allocate() {
  if (!captures_may_allocate()) SKIP("this needs CUDA 12.9");
}

/// Does `action` while a capture in global mode is open, and says whether that capture survives.
bool capture_survives(bool on_this_thread, const std::function<void(cudaStream_t)>& action) {
  const test_stream stream;
  test_graph theirs;
  ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  std::exception_ptr failure;
  const auto attempt = [&] {
    try {
      action(stream);
    } catch (...) {
      failure = std::current_exception();
    }
  };
  on_this_thread ? attempt() : std::thread{attempt}.join();
  const cudaError_t ended = cudaStreamEndCapture(stream, &theirs.handle);
  if (failure) std::rethrow_exception(failure);
  return ended == cudaSuccess;
}

}  // namespace

TEST_CASE_METHOD(cuda_fixture, "a capture may allocate on its stream") {
  skip_unless_captures_may_allocate();
  const array x{gpu, "x"};
  const array y{gpu, "y"};
  const heddle::var<int> amount{"amount", 1};
  const heddle::var<int> repeats{"repeats", 1};
  const heddle::var<int> in_body{"in body", 0};
  heddle::builder b;
  for (int i = 0; i < 20; ++i) task(b, "add", x, amount, add);
  task(b, "varies", x, repeats, [](heddle::recorder& r, ints to, int count) {
    for (int i = 0; i < count; ++i) add(r, to, 0);
  });
  const heddle::task_id library = task(b, "library", y, x, copy_through_scratch);
  b.if_then("if", x.view.read(),
            task_list{[&](heddle::builder& body) { task(body, "add", y, in_body, add); }});
  heddle::cuda_executable exec{b.build()};
  const auto runs = [&](update_step step, int result) {
    CHECK(step_of_run(exec) == step);
    CHECK(y.first() == result);
  };
  runs(update_step::instantiate, 20);
  runs(update_step::none, 40);
  amount.set(2);
  runs(update_step::patch, 80);
  repeats.set(2);
  runs(update_step::instantiate, 120);
  in_body.set(1);
  runs(update_step::instantiate, 161);
  y.view.touch();
  runs(update_step::instantiate, 201);
  exec.enable(library, false);
  runs(update_step::instantiate, 202);
  exec.enable(library, true);
  runs(update_step::instantiate, 281);
}

TEST_CASE_METHOD(cuda_fixture, "a capture that allocates runs serially, and in a snapshot") {
  skip_unless_captures_may_allocate();
  array x{gpu, "x"};
  const array y{gpu, "y"};
  heddle::builder b;
  task(b, "library", y, x, copy_through_scratch);
  x.assign({3});
  heddle::cuda_executable{b.build(), {.serial = true}}.run();
  CHECK(y.first() == 3);
  {
    x.assign({4});
    test_graph theirs;
    ok(cudaGraphCreate(&theirs.handle, 0));
    heddle::cuda_executable{b.build()}.add_to(theirs);
    test_exec{theirs}.run();
    CHECK(y.first() == 4);
  }
  free_snapshots();
}

TEST_CASE_METHOD(cuda_fixture, "a capture that keeps what it allocates is refused by name") {
  skip_unless_captures_may_allocate();
  const array x{gpu, "x"};
  const change leaky = [](heddle::recorder& r, ints /*x*/, int /*unused*/) {
    record_calls(r, [](cudaStream_t stream) {
      void* scratch = nullptr;
      return cudaMallocAsync(&scratch, 8, stream);
    });
  };
  heddle::cuda_executable exec{alone("culprit", x, heddle::var<int>{"unused", 0}, leaky)};
  CHECK_THAT(message_of([&] { exec.run(); }),
             ContainsSubstring("culprit") && ContainsSubstring("must free"));
}

TEST_CASE_METHOD(cuda_fixture, "a capture that records the same calls changes nothing") {
  const array x{gpu, "x"};
  const heddle::var<int> unused{"unused", 0};
  int amount = 1;
  const change library = [&amount](heddle::recorder& r, ints to, int /*unused*/) {
    captured_add(r, to, amount);
  };
  heddle::cuda_executable exec{alone("library", x, unused, library)};
  exec.run();
  unused.touch();
  CHECK(step_of_run(exec) == update_step::none);
  amount = 10;
  unused.touch();
  CHECK(step_of_run(exec) == update_step::patch);
  CHECK(x.first() == 12);
}

TEST_CASE_METHOD(cuda_fixture, "kept graphs serve double buffering with captures") {
  // A capture with a host function cannot be compared, so it is patched at every step.
  const bool comparable = GENERATE(true, false);
  const array now{gpu, "now"};
  const array next{gpu, "next"};
  heddle::builder b;
  for (int i = 0; i < 30; ++i) task(b, "step", next, now, plus_one);
  for (int i = 0; i < 20; ++i) {
    task(b, "library", next, 1, [comparable](heddle::recorder& r, ints to, int amount) {
      record_calls(r, [=](cudaStream_t stream) {
        if (!comparable) ok(cudaLaunchHostFunc(stream, [](void*) {}, nullptr));
        return add_on_stream(stream, to, amount);
      });
    });
  }
  heddle::cuda_executable exec{b.build()};
  for (int step = 0; step < 16; ++step) {
    exec.launch();
    swap(now.view, next.view);
    if (step < 5) continue;
    CHECK(exec.last_update().step == (comparable ? update_step::none : update_step::patch));
    CHECK(exec.last_update().nodes == (comparable ? 0 : 20));
  }
  exec.wait();
  CHECK(now.first() == 16 * 21);
}

TEST_CASE_METHOD(cuda_fixture, "no call breaks a capture that the user holds") {
  const bool on_this_thread = GENERATE(true, false);
  const bool serial = GENERATE(false, true);
  CAPTURE(on_this_thread, serial);
  std::optional<array> x;
  std::optional<array> pinned;
  std::optional<heddle::cuda_executable> exec;
  const heddle::var<int> size{"size", 1};
  const auto declare = [&] {
    heddle::builder b;
    const auto terms = b.temporary<int>("terms", size);
    b.task("fill", terms.write(), size.read(), change{fill});
    b.task("sum", x->view.write(), terms.read(),
           transfer{[](heddle::recorder& r, ints to, const_ints from) {
             r.reduce(to, from, 0, heddle::plus{});
           }});
    b.if_then("if", x->view.read(), only(*x, 1, captured_add));
    task(b, "download", *pinned, *x, copy);
    return b.build();
  };
  int found = 0;
  const std::function<void()> steps[] = {
      [&] { x.emplace(gpu, "x").assign({5}); },
      [&] { pinned.emplace(gpu, "pinned", 1, heddle::memory::pinned); },
      [&] { exec.emplace(declare(), heddle::executable_options{.serial = serial}); },
      [&] { exec->launch(); },
      [&] { static_cast<void>(exec->done() || x->view.busy()); },
      [&] { size.set(100), exec->launch(); },
      [&] { size.set(1000), exec->run(); },
      [&] { found = pinned->first(); },
      [&] { exec->launch(), x->view.wait(); },
      [&] { exec->launch(), exec.reset(); },
      [&] { x.reset(), pinned.reset(); }};
  for (const std::function<void()>& step : steps) {
    CAPTURE(&step - steps);
    REQUIRE(capture_survives(on_this_thread, [&](cudaStream_t /*captured*/) { step(); }));
  }
  CHECK(found == 1'000'001);
}

TEST_CASE_METHOD(cuda_fixture, "stream_wait on a stream that is being captured waits on the host") {
  const array x{gpu, "x"};
  heddle::cuda_executable exec{alone("add", x, heddle::var<int>{"one", 1}, add)};
  exec.launch();
  CHECK(capture_survives(true, [&](cudaStream_t stream) { heddle::stream_wait(stream, x.view); }));
  CHECK(exec.done());
}

TEST_CASE_METHOD(cuda_fixture, "launch() is refused while its own stream is being captured") {
  const array x{gpu, "x"};
  heddle::cuda_executable exec{alone("add", x, heddle::var<int>{"one", 1}, add)};
  test_graph theirs;
  ok(cudaStreamBeginCapture(exec.stream(), cudaStreamCaptureModeGlobal));
  CHECK_THAT(message_of([&] { exec.launch(); }), ContainsSubstring("launch(stream)"));
  CHECK_THAT(message_of([&] { exec.update(); }), ContainsSubstring("being captured"));
  ok(cudaStreamEndCapture(exec.stream(), &theirs.handle));
  exec.run();
  CHECK(x.first() == 1);
}
