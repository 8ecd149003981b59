// Copies between host and device, and captures, hold on to allocations. The simulator reports any
// use of an executable graph that has outlived one; on a GPU the results must be right.

#include "support/cuda_fixture.hpp"

using namespace support;

namespace {

void captured_copy(heddle::recorder& r, ints to, const_ints from) {
  record_calls(r, [=](cudaStream_t stream) {
    if (to.empty()) return cudaSuccess;
    return cudaMemcpyAsync(to.data(), from.data(), to.size_bytes(), cudaMemcpyDefault, stream);
  });
}

/// Frees the memory first, so that the new buffer is likely to get the old address.
void reallocate(heddle::backend where, array& x, const numbers& values) {
  x.memory = {};
  x.memory = {where, values};
  x.view.set(x.memory.view());
}

}  // namespace

TEST_CASE_METHOD(cuda_fixture, "a download follows its source into a new allocation") {
  const transfer download = GENERATE(transfer{copy}, transfer{captured_copy});
  array from{gpu, "from"};
  const array to{gpu, "to", 1, heddle::memory::pinned};
  heddle::builder b;
  task(b, "download", to, from, download);
  heddle::cuda_executable exec{b.build()};
  exec.run();

  SECTION("at the same address") { reallocate(gpu, from, {4}); }
  SECTION("made before the old one is freed") {
    heddle::buffer<int> fresh{gpu, numbers{4}};
    from.view.set(fresh.view());
    from.memory = std::move(fresh);
  }
  CHECK(step_of_run(exec) == update_step::instantiate);
  CHECK_THAT(std::string{exec.last_update().reason}, ContainsSubstring("freed"));
  CHECK(to.first() == 4);
}

TEST_CASE_METHOD(cuda_fixture, "memory that a node has been patched away from may be freed") {
  const transfer download = GENERATE(transfer{copy}, transfer{captured_copy});
  array from{gpu, "from"};
  heddle::buffer<int> others[] = {{gpu, numbers{1}}, {gpu, numbers{2}}};
  const array to{gpu, "to", 1, heddle::memory::pinned};
  heddle::builder b;
  task(b, "download", to, from, download);
  heddle::cuda_executable exec{b.build()};
  exec.run();
  from.view.set(others[0].view());
  CHECK(step_of_run(exec) == update_step::patch);
  from.memory = {};
  from.view.set(others[1].view());
  CHECK(step_of_run(exec) == update_step::patch);
  CHECK(to.first() == 2);
}

TEST_CASE_METHOD(cuda_fixture, "a download that is off does not outlive its memory") {
  array from{gpu, "from"};
  array to{gpu, "to", 1, heddle::memory::pinned};
  const array count{gpu, "count"};
  heddle::builder b;
  const heddle::task_id download = task(b, "download", to, from, copy);
  task(b, "count", count, 1, add);
  heddle::cuda_executable exec{b.build()};
  exec.run();
  SECTION("disabled") { exec.enable(download, false); }
  SECTION("empty") {
    from.resize(0);
    to.resize(0);
  }
  CHECK(step_of_run(exec) == update_step::patch);
  CHECK(step_of_run(exec) == update_step::none);
  from.memory = {};
  CHECK(step_of_run(exec) == update_step::instantiate);
  CHECK(step_of_run(exec) == update_step::none);

  reallocate(gpu, from, {6});
  to.resize(1);
  exec.enable(download, true);
  exec.run();
  CHECK(to.first() == 6);
  CHECK(count.first() == 6);
}

TEST_CASE_METHOD(cuda_fixture, "a kept graph is not launched over reallocated memory") {
  array now{gpu, "now"};
  array next{gpu, "next"};
  const array seen{gpu, "seen", 1, heddle::memory::pinned};
  heddle::builder b;
  for (int i = 0; i < 20; ++i) task(b, "step", next, now, plus_one);
  task(b, "download", seen, next, copy);
  heddle::cuda_executable exec{b.build()};
  for (int start = 0; start <= 200; start += 100) {
    reallocate(gpu, now, {start});
    reallocate(gpu, next, {0});
    for (int step = 1; step <= 8; ++step) {
      exec.run();
      CHECK(seen.first() == start + step);
      swap(now.view, next.view);
    }
    CHECK(exec.last_update().step == update_step::none);
  }
}

TEST_CASE_METHOD(cuda_fixture, "fills and copies within the device are patched past a free") {
  array x{gpu, "x"};
  array y{gpu, "y"};
  heddle::builder b;
  task(b, "fill", x, 3, fill);
  task(b, "copy", y, x, copy);
  heddle::cuda_executable exec{b.build()};
  exec.run();
  reallocate(gpu, x, numbers(1000));
  reallocate(gpu, y, numbers(1000));
  CHECK(step_of_run(exec) == update_step::patch);
  CHECK(y.values() == numbers(1000, 3));
}

TEST_CASE_METHOD(cuda_fixture, "a download from a temporary follows it into a new arena") {
  const array to{gpu, "to", 1, heddle::memory::pinned};
  const array other{gpu, "other", 1, heddle::memory::pinned};
  const heddle::var<int> size{"size", 1};
  heddle::builder b;
  const auto scratch = b.temporary<int>("scratch", size);
  b.task("fill", scratch.write(), size.read(), change{fill});
  const heddle::task_id download =
      b.task("download", to.view.write(), scratch.slice(0, 1).read(), transfer{copy});
  heddle::cuda_executable exec{b.build()};
  exec.run();
  swap(to.view, other.view);
  CHECK(step_of_run(exec) == update_step::patch);
  exec.enable(download, false);
  CHECK(step_of_run(exec) == update_step::patch);
  size.set(1000);
  CHECK(step_of_run(exec) == update_step::instantiate);
  CHECK(step_of_run(exec) == update_step::none);
  exec.enable(download, true);
  exec.run();
  CHECK(other.first() == 1000);
}

TEST_CASE_METHOD(cuda_fixture, "a download from a pool is patched while its memory is in use") {
  const test_stream stream;
  int* blocks[2] = {};
  for (int*& block : blocks) ok(cudaMallocAsync(&block, 2 * sizeof(int), stream));
  stream.wait();
  const heddle::var<ints> now{"now", {blocks[0], 1}};
  const heddle::var<ints> next{"next", {blocks[1], 1}};
  const heddle::var<int> value{"value", 0};
  const array to{gpu, "to", 1, heddle::memory::pinned};
  heddle::builder b;
  b.task("fill", now.write(), value.read(), change{fill});
  b.task("step", next.write(), now.read(), transfer{plus_one});
  b.task("download", to.view.write(), next.read(), transfer{copy});
  heddle::cuda_executable exec{b.build()};
  exec.run();
  swap(now, next);
  CHECK(step_of_run(exec) == update_step::patch);
  next.set({blocks[0] + 1, 1});
  CHECK(step_of_run(exec) == update_step::patch);

  next.set({blocks[1] + 1, 1});
  ok(cudaFreeAsync(blocks[0], stream));
  stream.wait();
  value.set(6);
  CHECK(step_of_run(exec) == update_step::instantiate);
  CHECK(to.first() == 7);
  ok(cudaFreeAsync(blocks[1], stream));
  stream.wait();
}
