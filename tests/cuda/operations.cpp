#include <bit>
#include <cstdint>
#include <numeric>
#include <stdexcept>

#include "support/cuda_fixture.hpp"

using namespace support;

namespace support {

struct mark_cell {
  HEDDLE_HD void operator()(std::size_t row, std::size_t column) const { (*this)(0, row, column); }
  HEDDLE_HD void operator()(std::size_t plane, std::size_t row, std::size_t column) const {
    const std::size_t at = (plane * 5 + row) * 37 + column;
    cells[at] += static_cast<int>(at);
  }

  int* cells;
};

struct three_bytes {
  unsigned char bytes[3];
  bool operator==(const three_bytes&) const = default;
};

template <class T>
bool fills_the_middle(heddle::backend where, bool serial, T value) {
  heddle::buffer<T> memory{where, 300};
  const heddle::var<std::span<T>> x{"x", memory.view().subspan(1, 298)};
  heddle::builder b;
  b.task("fill", x.write(), [value](heddle::recorder& r, std::span<T> to) { r.fill(to, value); });
  heddle::executable{b.build(), where, {.serial = serial}}.run();
  std::vector<T> expected(300, value);
  expected.front() = expected.back() = T{};
  return memory.to_vector() == expected;
}

__global__ void count_threads(char weight, int* total, double scale) {
  heddle::atomic_add(total, static_cast<int>(weight * scale));
}

__global__ void note_launch(int* out, char a, short b, int c, long d, float e, double f, bool g,
                            unsigned h) {
  if (threadIdx.x + threadIdx.y + threadIdx.z + blockIdx.x + blockIdx.y + blockIdx.z != 0) return;
  const unsigned shape[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z};
  for (const unsigned size : shape) *out++ = static_cast<int>(size);
  *out = a + b + c + static_cast<int>(d) + static_cast<int>(e + f) + int{g} + static_cast<int>(h);
}

struct reciprocal {
  HEDDLE_HD float operator()(std::size_t i) const { return 1.0F / static_cast<float>(i + 1); }
};

}  // namespace support

TEST_CASE_METHOD(cuda_fixture, "buffers start zeroed, and copy in and out") {
  const auto kind = GENERATE(heddle::memory::device, heddle::memory::pinned, heddle::memory::host);
  array x{gpu, "x", 3, kind};
  CHECK(x.values() == numbers{0, 0, 0});
  x.assign({1, 2, 3});
  CHECK(x.values() == numbers{1, 2, 3});
  CHECK(array(gpu, "none", 0, kind).values().empty());
}

TEST_CASE_METHOD(cuda_fixture, "for_each visits each index once") {
  const bool serial = GENERATE(false, true);
  array x{gpu, "x", 70'001};
  heddle::cuda_executable exec{alone("add", x, heddle::var<int>{"one", 1}, add),
                               {.serial = serial}};
  numbers expected(x.memory.size());
  for (const std::size_t size : {1U, 255U, 256U, 257U, 0U, 70'001U}) {
    x.resize(size);
    exec.launch();
    for (std::size_t i = 0; i < size; ++i) ++expected[i];
  }
  exec.wait();
  CHECK((x.values() == expected));
}

TEST_CASE_METHOD(cuda_fixture, "for_each in two and three dimensions varies the last fastest") {
  const int planes = GENERATE(1, 3);
  const array x{gpu, "x", static_cast<std::size_t>(planes) * 5 * 37};
  heddle::builder b;
  task(b, "mark", x, planes, [](heddle::recorder& r, ints cells, int depth) {
    if (depth == 1) return r.for_each(5, 37, mark_cell{cells.data()});
    r.for_each(3, 5, 37, mark_cell{cells.data()});
  });
  heddle::cuda_executable{b.build()}.run();
  numbers expected(x.memory.size());
  std::iota(expected.begin(), expected.end(), 0);
  CHECK(x.values() == expected);
}

TEST_CASE_METHOD(cuda_fixture, "fill takes elements of any size") {
  const bool serial = GENERATE(false, true);
  CHECK(fills_the_middle<signed char>(gpu, serial, -3));
  CHECK(fills_the_middle<short>(gpu, serial, -300));
  CHECK(fills_the_middle<float>(gpu, serial, -1.1F));
  CHECK(fills_the_middle<double>(gpu, serial, -1.1));
  CHECK(fills_the_middle<three_bytes>(gpu, serial, {{1, 2, 3}}));
}

TEST_CASE_METHOD(cuda_fixture, "a copy carries what a host task has just written") {
  const bool serial = GENERATE(false, true);
  const auto kind = GENERATE(heddle::memory::pinned, heddle::memory::host);
  const array in{gpu, "in", 2, kind};
  const array work{gpu, "work", 2};
  const array out{gpu, "out", 2, kind};
  numbers seen;
  heddle::builder b;
  b.host("produce", in.view.read_write(), [](ints x) { x[1] += 10; });
  task(b, "upload", work, in, copy);
  task(b, "add", work, 1, add);
  task(b, "download", out, work, copy);
  b.host("consume", out.view.read(), [&seen](const_ints x) { seen.push_back(x[1]); });
  heddle::cuda_executable exec{b.build(), {.serial = serial}};
  exec.launch();
  exec.run();
  CHECK(seen == numbers{11, 21});
}

TEST_CASE_METHOD(cuda_fixture, "a host function's exception reaches wait with the task's name") {
  const array x{gpu, "x"};
  const heddle::var<int> fails{"fails", 1};
  const change check = [](heddle::recorder& r, ints to, int failing) {
    on_host(r, [failing] {
      if (failing != 0) throw std::runtime_error{"diverged"};
    });
    add(r, to, 1);
  };
  heddle::cuda_executable exec{alone("monitor", x, fails, check),
                               {.serial = GENERATE(false, true)}};
  CHECK_THAT(message_of<heddle::task_error>([&] { exec.run(); }),
             ContainsSubstring("monitor") && ContainsSubstring("diverged"));
  fails.set(0);
  exec.run();
  CHECK(x.first() == 2);
}

TEST_CASE_METHOD(cuda_fixture, "launch_kernel converts arguments, and follows its grid") {
  array total{gpu, "total"};
  const heddle::var<int> rows{"rows", 2};
  const change count = [](heddle::recorder& r, ints x, int height) {
    const heddle::launch_config config{{3, static_cast<unsigned>(height)}, {4, 2, 2}, 64};
    heddle::launch_kernel(r, count_threads, config, 2, x.data(), 0.5F);
  };
  heddle::cuda_executable exec{alone("count", total, rows, count)};
  exec.run();
  CHECK(total.first() == 96);
  for (const int height : {0, 1}) {
    rows.set(height);
    CHECK(step_of_run(exec) == update_step::patch);
    CHECK(total.first() == 96 + 48 * height);
  }
  rows.touch();
  CHECK(step_of_run(exec) == update_step::none);
}

TEST_CASE_METHOD(cuda_fixture, "launch_kernel passes many arguments, and the largest shapes") {
  const array seen{gpu, "seen", 7};
  const heddle::var<int> shape{"shape", 0};
  const heddle::launch_config shapes[] = {{{1, 2, 3}, {1024, 1, 1}},
                                          {{3, 1, 2}, {1, 1024, 1}},
                                          {{2, 3, 1}, {2, 8, 64}},
                                          {{1, 65'535, 1}, {1, 1, 1}},
                                          {{1, 1, 65'535}, {1, 1, 1}}};
  const change note = [&](heddle::recorder& r, ints out, int which) {
    heddle::launch_kernel(r, note_launch, shapes[which], out.data(), 2, 4, which, 8, 16, 32, true,
                          64);
  };
  heddle::cuda_executable exec{alone("note", seen, shape, note), {.serial = GENERATE(false, true)}};
  for (int which = 0; which < 5; ++which) {
    shape.set(which);
    exec.run();
    const dim3 grid = shapes[which].grid;
    const dim3 block = shapes[which].block;
    const numbers got = seen.values();
    CHECK(std::vector<unsigned>(got.begin(), got.end() - 1) ==
          std::vector{grid.x, grid.y, grid.z, block.x, block.y, block.z});
    CHECK(got.back() == 127 + which);
  }
}

TEST_CASE_METHOD(cuda_fixture, "a capture is updated in place until its shape changes") {
  const array x{gpu, "x", 2};
  const heddle::var<int> amount{"amount", 1};
  const change library = [](heddle::recorder& r, ints to, int by) {
    record_calls(r, [=](cudaStream_t stream) {
      if (by >= 100) ok(add_on_stream(stream, to, by));
      return by == 0 ? cudaSuccess : add_on_stream(stream, to, by);
    });
  };
  heddle::cuda_executable exec{alone("library", x, amount, library)};
  exec.run();
  amount.set(10);
  CHECK(step_of_run(exec) == update_step::patch);
  amount.set(100);
  CHECK(step_of_run(exec) == update_step::instantiate);
  amount.set(0);
  exec.run();
  amount.set(2);
  exec.run();
  CHECK(x.values() == numbers{213, 213});
}

TEST_CASE_METHOD(cuda_fixture, "a captured call may point into its function") {
  const array x{gpu, "x"};
  const heddle::var<int> value{"value", 7};
  const change upload = [](heddle::recorder& r, ints to, int given) {
    heddle::capture(r, [to, given](cudaStream_t stream) {
      return cudaMemcpyAsync(to.data(), &given, sizeof given, cudaMemcpyDefault, stream);
    });
  };
  heddle::cuda_executable exec{alone("upload", x, value, upload),
                               {.serial = GENERATE(false, true)}};
  exec.run();
  CHECK(x.first() == 7);
  value.set(8);
  exec.run();
  CHECK(x.first() == 8);
}

TEST_CASE_METHOD(cuda_fixture, "events order a task against the caller's streams") {
  array x{gpu, "x"};
  const test_stream before;
  const test_stream after;
  const test_event ready[2];
  const test_event finished[2];
  const heddle::var<int> choice{"choice", 0};
  const change between = [&](heddle::recorder& r, ints to, int which) {
    heddle::wait_event(r, ready[which]);
    append(r, to, 2);
    heddle::record_event(r, finished[which]);
  };
  heddle::cuda_executable exec{alone("between", x, choice, between),
                               {.serial = GENERATE(false, true)}};
  for (const int which : {0, 1}) {
    choice.set(which);
    ok(add_on_stream(before, x.memory.view(), 1));
    ok(cudaEventRecord(ready[which], before));
    exec.launch();
    ok(cudaStreamWaitEvent(after, finished[which]));
    ok(add_on_stream(after, x.memory.view(), 1));
    after.wait();
  }
  CHECK(exec.last_update().step == update_step::patch);
  CHECK(x.first() == 143);
}

TEST_CASE_METHOD(cuda_fixture, "a reduction is right at every size, with one topology") {
  array terms{gpu, "terms", 1'400'000};
  numbers values(terms.memory.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<int>(i % 7) + 1;
  terms.assign(values);
  const array sum{gpu, "sum"};
  const array least{gpu, "least"};
  heddle::builder b;
  task(b, "sum", sum, terms, [](heddle::recorder& r, ints to, const_ints from) {
    r.reduce(to, from, 5, heddle::plus{});
  });
  task(b, "least", least, terms, [](heddle::recorder& r, ints to, const_ints from) {
    r.reduce(to, from.last(std::min<std::size_t>(from.size(), 300)), 9, heddle::minimum{});
  });
  heddle::cuda_executable exec{b.build()};
  exec.update();
  for (const int size : {1, 0, 31, 255, 256, 257, 65'537, 1'400'000}) {
    CAPTURE(size);
    terms.resize(static_cast<std::size_t>(size));
    CHECK(step_of_run(exec) == update_step::patch);
    CHECK(sum.first() == std::accumulate(values.begin(), values.begin() + size, 5));
    CHECK(least.first() == (size == 0 ? 9 : 1));
  }
}

TEST_CASE_METHOD(cuda_fixture, "a floating-point reduction gives the same bits on every run") {
  heddle::buffer<float> result{gpu, 1};
  const heddle::var<std::span<float>> sum{"sum", result.view()};
  heddle::builder b;
  b.task("harmonic", sum.write(), [](heddle::recorder& r, std::span<float> to) {
    r.transform_reduce(to, 10'000, 0.0F, heddle::plus{}, reciprocal{});
  });
  std::vector<std::uint32_t> bits;
  for (const bool serial : {false, false, true, true}) {
    heddle::cuda_executable{b.build(), {.serial = serial}}.run();
    bits.push_back(std::bit_cast<std::uint32_t>(result.to_vector()[0]));
  }
  CHECK(bits == std::vector(4, bits[0]));
  CHECK(std::abs(std::bit_cast<float>(bits[0]) - 9.787606F) < 1e-3F);
}
