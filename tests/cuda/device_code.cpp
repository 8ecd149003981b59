#include "support/cuda_fixture.hpp"

using namespace support;

namespace support {

__global__ void fire_device_graph(heddle::device_graph graph) {
  cudaGraphLaunch(graph.exec, cudaStreamGraphFireAndForget);
}

}  // namespace support

TEST_CASE_METHOD(cuda_fixture, "a kernel launches a graph, before and after its updates") {
  const array x{gpu, "x"};
  const heddle::var<int> digit{"digit", 1};
  heddle::builder inner_tasks;
  inner_tasks.task("empty", x.view.read_write());
  task(inner_tasks, "append", x, digit, [](heddle::recorder& r, ints to, int d) {
    append(r, to, d);
    if (d == 3) append(r, to, 4);
  });
  const array filled{gpu, "filled"};
  const array copied{gpu, "copied", 1, heddle::memory::pinned};
  task(inner_tasks, "fill", filled, digit, fill);
  task(inner_tasks, "download", copied, filled, copy);
  heddle::cuda_executable inner{inner_tasks.build(), {.device_launch = true}};
  heddle::builder b;
  b.task("fire", inner.device_handle().read(), x.view.read_write(),
         [](heddle::recorder& r, heddle::device_graph graph, ints /*x*/) {
           heddle::launch_kernel(r, fire_device_graph, {{1}, {1}}, graph);
         });
  heddle::cuda_executable outer{b.build()};
  for (const int d : {1, 2, 3}) {
    digit.set(d);
    inner.update();
    outer.launch();
  }
  outer.wait();
  CHECK(x.first() == 1234);
  CHECK(copied.first() == 3);
}

#if defined(__CUDACC__)

#include <cub/device/device_reduce.cuh>

namespace support {

struct add_on_device {
  __device__ void operator()(std::size_t i) const { x[i] += 100; }
  int* x;
};

struct count_last_indices {
  __device__ void operator()(std::size_t i) const {
    if (i >= 0xffffffffU) atomicAdd(total, 1);
  }
  __device__ void operator()(std::size_t row, std::size_t column) const {
    (*this)((row << 16U) + column);
  }
  int* total;
};

void add_with_chevrons(heddle::recorder& r, ints x, int amount) {
  heddle::capture(r, [=](cudaStream_t stream) {
    add_kernel<><<<1, 32, 0, stream>>>(x.data(), x.size(), amount);
  });
}

void three_bodies(heddle::recorder& r, ints to, int one) {
  r.for_each(1, 2, [=] HEDDLE_HD(std::size_t, std::size_t i) { to[i] += one; });
  r.for_each(to.size(), [=] __device__(std::size_t i) { to[i] += 10 * one; });
  r.for_each(to.size(), heddle::device_only(add_on_device{to.data()}));
}

}  // namespace support

TEST_CASE_METHOD(cuda_fixture, "both kinds of lambda and a device-only functor run") {
  const array x{gpu, "x", 2};
  heddle::builder b;
  task(b, "bodies", x, 1, three_bodies);
  heddle::cuda_executable{b.build()}.run();
  CHECK(x.values() == numbers{111, 111});
}

TEST_CASE_METHOD(cuda_fixture, "loops count past 2^32", "[slow]") {
  const array total{gpu, "total"};
  heddle::builder b;
  task(b, "count", total, 0, [](heddle::recorder& r, ints to, int /*unused*/) {
    const auto counter = heddle::device_only(count_last_indices{to.data()});
    r.for_each((std::size_t{1} << 32U) + 9, counter);
    r.for_each(65'537, 65'536, counter);
  });
  heddle::cuda_executable{b.build()}.run();
  CHECK(total.first() == 10 + 65'537);
}

TEST_CASE_METHOD(cuda_fixture, "a capture takes chevron launches") {
  array x{gpu, "x", 3};
  heddle::cuda_executable exec{alone("add", x, heddle::var<int>{"one", 1}, add_with_chevrons)};
  exec.run();
  x.resize(2);
  CHECK(step_of_run(exec) == update_step::patch);
  CHECK(x.values() == numbers{2, 2, 1});
}

TEST_CASE_METHOD(cuda_fixture, "a capture takes a CUB algorithm, with a temporary as its storage") {
  array terms{gpu, "terms", 100'000};
  terms.assign(numbers(100'000, 2));
  const array sum{gpu, "sum"};
  std::size_t needed = 0;
  ok(cub::DeviceReduce::Sum(nullptr, needed, static_cast<const int*>(nullptr),
                            static_cast<int*>(nullptr), 100'000));
  heddle::builder b;
  b.task("sum", terms.view.read(), sum.view.write(), b.temporary<char>("storage", needed).write(),
         [](heddle::recorder& r, const_ints from, ints to, std::span<char> storage) {
           record_calls(r, [=](cudaStream_t stream) {
             std::size_t bytes = storage.size();
             return cub::DeviceReduce::Sum(storage.data(), bytes, from.data(), to.data(),
                                           static_cast<int>(from.size()), stream);
           });
         });
  heddle::cuda_executable exec{b.build()};
  for (const int size : {100'000, 99'999, 3}) {
    terms.resize(static_cast<std::size_t>(size));
    exec.run();
    CHECK(sum.first() == 2 * size);
  }
}

#endif
