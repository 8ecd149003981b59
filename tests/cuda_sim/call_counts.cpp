#include <algorithm>
#include <deque>
#include <memory>
#include <string>

#include "support/cuda_fixture.hpp"

using namespace support;

namespace {

using call_list = std::vector<std::string>;

/// The calls that `action` makes, but for those that only read or set the thread's own state.
call_list calls_of(const std::function<void()>& action) {
  sim::start_log();
  action();
  call_list made = sim::take_log();
  std::erase(made, "cudaGetDevice");
  std::erase(made, "cudaThreadExchangeStreamCaptureMode");
  return made;
}

std::size_t graph_changes() {
  return sim::calls("cudaGraphExecKernelNodeSetParams") + sim::calls("cudaGraphExecUpdate") +
         sim::calls("cudaGraphInstantiateWithParams");
}

heddle::graph repeated(int count, const array& x, const heddle::var<int>& amount) {
  heddle::builder b;
  for (int i = 0; i < count; ++i) task(b, "add", x, amount, add);
  return b.build();
}

/// For each node, its type and then the positions of its dependencies.
std::vector<numbers> shape_of(cudaGraph_t graph) {
  const std::vector<cudaGraphNode_t> nodes = nodes_of(graph);
  std::vector<numbers> shape;
  for (const cudaGraphNodeType type : types_in(graph)) shape.push_back({static_cast<int>(type)});
  for (std::size_t at = 0; at < nodes.size(); ++at) {
    for (cudaGraphNode_t before : dependencies_of(nodes[at])) {
      shape[at].push_back(static_cast<int>(std::ranges::find(nodes, before) - nodes.begin()));
    }
  }
  return shape;
}

}  // namespace

TEST_CASE_METHOD(cuda_fixture, "a launch is two calls, and one change in 1,000 tasks adds one") {
  const array x{gpu, "x"};
  const heddle::var<int> common{"common", 1};
  const heddle::var<int> rare{"rare", 1};
  heddle::builder b;
  for (int i = 0; i < 1000; ++i) task(b, "add", x, i == 500 ? rare : common, add);
  heddle::cuda_executable exec{b.build()};
  exec.run();
  CHECK(calls_of([&] { exec.launch(); }) == call_list{"cudaGraphLaunch", "cudaEventRecord"});
  exec.wait();
  rare.set(2);
  CHECK(calls_of([&] { exec.launch(); }) ==
        call_list{"cudaGraphExecKernelNodeSetParams", "cudaGraphLaunch", "cudaEventRecord"});
  exec.wait();
  CHECK(x.first() == 3001);
  common.touch();
  CHECK(calls_of([&] { exec.update(); }).empty());
  CHECK(exec.last_update().tasks == 999);
}

TEST_CASE_METHOD(cuda_fixture, "sixteen changed nodes are always patched") {
  const int count = GENERATE(16, 17);
  const array x{gpu, "x"};
  const heddle::var<int> amount{"amount", 1};
  heddle::cuda_executable exec{repeated(count, x, amount), {.whole_update_share = 0.0}};
  exec.update();
  amount.set(2);
  exec.run();
  CHECK(sim::calls("cudaGraphExecKernelNodeSetParams") == (count == 16 ? 16 : 0));
  CHECK(sim::calls("cudaGraphExecUpdate") == (count == 16 ? 0 : 1));
  CHECK(x.first() == 2 * count);
}

TEST_CASE_METHOD(cuda_fixture, "patches and disabled tasks survive a refusal's lower step") {
  const array x{gpu, "x"};
  const array y{gpu, "y"};
  const heddle::var<int> early{"early", 1};
  const heddle::var<int> late{"late", 1};
  heddle::builder b;
  task(b, "fill", x, early, fill);
  task(b, "kernel", x, early, append);
  task(b, "capture", x, early, captured_add);
  const heddle::task_id off = task(b, "off", x, 7, append);
  task(b, "late", y, late, add);
  heddle::cuda_executable exec{b.build()};
  exec.update();
  early.set(2);
  exec.enable(off, false);
  REQUIRE(exec.update().step == update_step::patch);

  late.set(5);
  sim::fail_call("cudaGraphExecKernelNodeSetParams");
  CHECK(step_of_run(exec) == update_step::whole_graph);
  CHECK(exec.last_update().reason == "CUDA refused to patch a node");
  CHECK(x.first() == 24);
  CHECK(y.first() == 5);

  exec.enable(off, true);
  sim::fail_call("cudaGraphNodeSetEnabled");
  CHECK(step_of_run(exec) == update_step::instantiate);
  CHECK(exec.last_update().reason == "CUDA refused to update the executable graph");
  CHECK(x.first() == 247);
  CHECK(step_of_run(exec) == update_step::none);
}

TEST_CASE_METHOD(cuda_fixture, "patches and disabled tasks survive a new instantiation") {
  const array x{gpu, "x"};
  const heddle::var<int> value{"value", 1};
  const heddle::var<int> repeats{"repeats", 1};
  heddle::builder b;
  task(b, "fill", x, value, fill);
  const heddle::task_id off = task(b, "off", x, 7, append);
  task(b, "varies", x, repeats, [](heddle::recorder& r, ints to, int count) {
    for (int i = 0; i < count; ++i) append(r, to, 3);
  });
  heddle::cuda_executable exec{b.build()};
  exec.update();
  value.set(2);
  exec.enable(off, false);
  exec.update();
  repeats.set(2);
  CHECK(step_of_run(exec) == update_step::instantiate);
  CHECK(x.first() == 233);
  CHECK(sim::live().execs == 1);
}

TEST_CASE_METHOD(cuda_fixture, "sizes go through zero in one executable graph") {
  array x{gpu, "x", 8};
  array y{gpu, "y", 8};
  heddle::builder b;
  task(b, "fill", x, 1, fill);
  task(b, "add", x, 1, add);
  task(b, "copy", y, x, copy);
  heddle::cuda_executable exec{b.build()};
  const std::size_t first = GENERATE(0U, 8U);
  for (const std::size_t size : {first, std::size_t{3}, std::size_t{0}, std::size_t{5}}) {
    x.resize(size);
    y.resize(size);
    exec.run();
  }
  CHECK(sim::calls("cudaGraphInstantiateWithParams") == 1);
  CHECK(sim::calls("cudaGraphExecUpdate") == 0);
  CHECK(std::ranges::count(y.values(), 2) == (first == 0 ? 5 : 8));
}

TEST_CASE_METHOD(cuda_fixture, "a fill that keeps growing is only ever patched") {
  array x{gpu, "x", 8};
  heddle::cuda_executable exec{alone("fill", x, heddle::var<int>{"value", 3}, fill)};
  for (std::size_t size = 1; size <= 8; ++size) {
    x.resize(size);
    exec.run();
  }
  CHECK(sim::calls("cudaGraphInstantiateWithParams") == 1);
  CHECK(sim::calls("cudaGraphExecUpdate") == 0);
  CHECK(x.values() == numbers(8, 3));
}

TEST_CASE_METHOD(cuda_fixture, "patches stop under double buffering") {
  const std::size_t period = GENERATE(2U, 3U);
  std::deque<array> ring;
  while (ring.size() < period) ring.emplace_back(gpu, "ring");
  heddle::builder b;
  for (int i = 0; i < 40; ++i) task(b, "step", ring[1], ring[0], plus_one);
  heddle::cuda_executable exec{b.build()};
  for (int step = 0; step < 36; ++step) {
    if (step == 12) sim::clear_calls();
    exec.launch();
    for (std::size_t at = 1; at < period; ++at) swap(ring[at - 1].view, ring[at].view);
  }
  exec.wait();
  CHECK(graph_changes() == 0);
  CHECK(sim::live().execs == period);
  CHECK(ring[0].first() == 36);
}

TEST_CASE_METHOD(cuda_fixture, "a value that changes at every step adds no executable graph") {
  const array now{gpu, "now"};
  const array next{gpu, "next"};
  const heddle::var<int> time{"time", 0};
  heddle::builder b;
  for (int i = 0; i < 40; ++i) task(b, "step", next, now, plus_one);
  for (int i = 0; i < 20; ++i) task(b, "source", next, time, add);
  heddle::cuda_executable exec{b.build()};
  for (int step = 0; step < 30; ++step) {
    if (step == 10) sim::clear_calls();
    time.set(step);
    exec.launch();
    swap(now.view, next.view);
  }
  exec.wait();
  CHECK(graph_changes() == 20 * 20);
  CHECK(sim::live().execs == 2);
  CHECK(now.first() == 30 + 20 * (29 * 30 / 2));
}

TEST_CASE_METHOD(cuda_fixture, "a launch that replaces memory does not wait for the device") {
  const array x{gpu, "x"};
  const array busy{gpu, "busy"};
  const heddle::var<int> size{"size", 1};
  heddle::builder b;
  const auto terms = b.temporary<int>("terms", size);
  b.task("fill", terms.write(), size.read(), change{fill});
  b.task("sum", x.view.write(), terms.read(),
         transfer{[](heddle::recorder& r, ints to, const_ints from) {
           r.reduce(to, from, 0, heddle::plus{});
         }});
  bool ran = false;
  heddle::cuda_executable other{
      alone("other", busy, size, [&ran](heddle::recorder& r, ints /*x*/, int /*size*/) {
        on_host(r, [&ran] { ran = true; });  // the simulator runs it only for a call that waits
      })};
  other.launch();
  sim::clear_calls();
  {
    heddle::cuda_executable exec{b.build()};
    for (const int count : {1, 100, 1000, 1000, 1000}) {
      size.set(count);
      exec.run();
    }
    CHECK(sim::calls("cudaFreeAsync") == 2);
  }
  CHECK_FALSE(ran);
  CHECK(sim::calls("cudaMalloc") + sim::calls("cudaFree") == 0);
  CHECK(x.first() == 1'000'000);
}

TEST_CASE_METHOD(cuda_fixture, "the kept executable graphs stay within max_graphs") {
  const std::size_t limit = GENERATE(1U, 2U, 4U);
  array x{gpu, "x", 40};
  heddle::cuda_executable exec{repeated(20, x, heddle::var<int>{"one", 1}), {.max_graphs = limit}};
  numbers expected(40);
  std::size_t most = 0;
  for (std::size_t step = 0; step < 80; ++step) {
    const std::size_t at = step < 40 ? step / 10 * 3 + step % 4 : step - 40;
    x.view.set(x.memory.view().subspan(at, 1));
    exec.launch();
    expected[at] += 20;
    most = std::max(most, sim::live().execs);
  }
  exec.wait();
  CHECK(most == limit);
  CHECK(x.values() == expected);
}

TEST_CASE_METHOD(cuda_fixture, "nodes are native, and come in a fixed order with reduced edges") {
  const array x{gpu, "x"};
  const array y{gpu, "y", 1, heddle::memory::pinned};
  const array z{gpu, "z"};
  heddle::builder b;
  task(b, "fill", x, 1, fill);
  task(b, "copy", y, x, copy);
  task(b, "kernel", z, x, plus_one);
  b.host("host", x.view.read(), y.view.read(), z.view.read(),
         [](const_ints, const_ints, const_ints) {});
  heddle::cuda_executable exec{b.build()};
  const call_list made = calls_of([&] { exec.update(); });
  CHECK(shape_of(exec.native_graph()) == std::vector<numbers>{{cudaGraphNodeTypeKernel},
                                                              {cudaGraphNodeTypeMemcpy, 0},
                                                              {cudaGraphNodeTypeKernel, 0},
                                                              {cudaGraphNodeTypeHost, 1, 2}});
  CHECK(call_list(made.end() - 2, made.end()) ==
        call_list{"cudaGraphInstantiateWithParams", "cudaGraphUpload"});
}

TEST_CASE_METHOD(cuda_fixture, "serial mode makes no graph") {
  const array x{gpu, "x"};
  heddle::cuda_executable exec{repeated(3, x, heddle::var<int>{"one", 1}), {.serial = true}};
  exec.run();
  CHECK(sim::calls("cudaLaunchKernel") == 3);
  CHECK(sim::calls("cudaGraphCreate") == 0);
  CHECK(exec.native_graph() == nullptr);
}

TEST_CASE_METHOD(cuda_fixture, "only graphs that conflict wait for each other") {
  const array x{gpu, "x"};
  const array y{gpu, "y"};
  const heddle::var<int> one{"one", 1};
  heddle::cuda_executable on_x{repeated(1, x, one)};
  heddle::cuda_executable on_y{repeated(1, y, one)};
  heddle::cuda_executable also_on_x{repeated(1, x, one)};
  on_x.launch();
  on_y.launch();
  on_x.launch();
  CHECK(sim::calls("cudaStreamWaitEvent") == 0);
  also_on_x.launch();
  also_on_x.launch();
  CHECK(sim::calls("cudaStreamWaitEvent") == 1);
}

TEST_CASE_METHOD(cuda_fixture, "a launch in flight keeps its functions, and no longer") {
  const array x{gpu, "x"};
  const heddle::var<int> value{"value", 0};
  std::vector<std::weak_ptr<int>> made;
  numbers seen;
  const change report = [&](heddle::recorder& r, ints /*x*/, int given) {
    const auto held = std::make_shared<int>(given);
    made.push_back(held);
    on_host(r, [held, &seen] { seen.push_back(*held); });
  };
  heddle::cuda_executable exec{alone("report", x, value, report),
                               {.serial = GENERATE(false, true)}};
  for (int given = 1; given <= 5; ++given) {
    value.set(given);
    exec.launch();
  }
  CHECK(std::ranges::count_if(made, &std::weak_ptr<int>::expired) == 0);
  exec.wait();
  CHECK(seen == numbers{1, 2, 3, 4, 5});
  CHECK(std::ranges::count_if(made, &std::weak_ptr<int>::expired) == 4);
}

TEST_CASE_METHOD(cuda_fixture, "a buffer's destructor waits for launches over its old view") {
  array x{gpu, "x"};
  heddle::cuda_executable exec{alone("fill", x, heddle::var<int>{"value", 1}, fill)};
  exec.launch();
  x.resize(0);
  CHECK(sim::pending_work() != 0);
  x.memory = {};
  CHECK(sim::pending_work() == 0);
}
