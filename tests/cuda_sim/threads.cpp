#include <algorithm>
#include <atomic>
#include <optional>
#include <thread>

#include "support/cuda_fixture.hpp"

using namespace support;

namespace {

void on_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int index = 0; index < count; ++index) threads.emplace_back(work, index);
}

}  // namespace

TEST_CASE_METHOD(cuda_fixture, "CPU and CUDA executables on many threads share variables",
                 "[threads]") {
  const array x{gpu, "x", 1, heddle::memory::pinned};
  const array y{gpu, "y", 1, heddle::memory::pinned};
  const heddle::var<int> one{"one", 1};
  const heddle::graph g = alone("add", x, one, add);
  on_threads(6, [&](int index) {
    const heddle::backend where = index % 3 == 2 ? heddle::cpu_backend() : gpu;
    for (int life = 0; life < 4; ++life) {
      heddle::executable exec{g, where, {.serial = index == 1}};
      for (int round = 0; round < 10; ++round) {
        exec.launch();
        if (round % 3 == 0) swap(x.view, y.view);
        if (round % 4 == 1) one.touch();
        if (round == 5 && x.view.busy()) x.view.wait();
      }
    }
  });
  CHECK(x.first() + y.first() == 240);
}

TEST_CASE_METHOD(cuda_fixture, "threads launch, change and snapshot one executable", "[threads]") {
  const array x{gpu, "x"};
  const array y{gpu, "y"};
  const heddle::var<int> value{"value", 0};
  heddle::builder b;
  task(b, "count", x, 1, add);
  const heddle::task_id optional_task = task(b, "fill", y, value, fill);
  heddle::cuda_executable exec{b.build()};
  const test_stream streams[4];
  on_threads(4, [&](int index) {
    for (int round = 0; round < 25; ++round) {
      value.set(round);
      exec.enable(optional_task, round % 2 == 0);
      exec.launch(streams[index]);
      if (round % 5 == index && !exec.done()) exec.wait();
      test_graph theirs;
      if (index == 0 && cudaGraphCreate(&theirs.handle, 0) == cudaSuccess) exec.add_to(theirs);
    }
  });
  exec.wait();
  CHECK(x.first() == 100);
  free_snapshots();
}

TEST_CASE_METHOD(cuda_fixture, "CUDA launches survive destruction in any order", "[threads]") {
  int order[] = {0, 1, 2, 3};
  do {
    std::optional<array> x{std::in_place, gpu, "x", 1, heddle::memory::pinned};
    std::atomic<int> last{0};
    std::optional<heddle::graph> g{
        alone("add", *x, heddle::var<int>{"one", 1}, [&last](heddle::recorder& r, ints to, int by) {
          add(r, to, by);
          on_host(r, [&last, to] { last = to[0]; });
        })};
    std::optional<heddle::executable> on_gpu{std::in_place, *g, gpu};
    std::optional<heddle::executable> on_cpu{std::in_place, *g, heddle::cpu_backend()};
    on_gpu->launch();
    on_cpu->launch();
    on_gpu->launch();
    on_threads(2, [&](int index) {
      for (const int what : {order[2 * index], order[2 * index + 1]}) {
        if (what == 0) x.reset();
        if (what == 1) g.reset();
        if (what == 2) on_gpu.reset();
        if (what == 3) on_cpu.reset();
      }
    });
    CHECK(last == 3);
  } while (std::ranges::next_permutation(order).found);
}
