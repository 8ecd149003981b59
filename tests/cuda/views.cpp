#include <cuda/std/mdspan>
#include <cuda/std/span>

#include "support/cuda_fixture.hpp"

using namespace support;

namespace support {

template <class T>
using matrix = cuda::std::mdspan<T, cuda::std::dextents<std::size_t, 2>>;

struct transpose {
  HEDDLE_HD void operator()(std::size_t row, std::size_t column) const {
    to(column, row) = from(row, column);
  }

  matrix<const int> from;
  matrix<int> to;
};

}  // namespace support

TEST_CASE_METHOD(cuda_fixture, "a cuda::std::span is a view with slices") {
  heddle::buffer<int> memory{gpu, 4};
  const heddle::var<cuda::std::span<int>> x{"x", {memory.data(), 4}};
  heddle::builder b;
  b.task("fill", x.slice(0, 2).write(),
         [](heddle::recorder& r, cuda::std::span<int> to) { r.fill(to, 7); });
  b.task("copy", x.slice(1, 1).read(), x.slice(3, 1).write(),
         [](heddle::recorder& r, cuda::std::span<const int> from, cuda::std::span<int> to) {
           r.copy(to, from);
         });
  heddle::cuda_executable{b.build()}.run();
  CHECK(memory.to_vector() == numbers{7, 7, 0, 7});
}

TEST_CASE_METHOD(cuda_fixture, "an mdspan is a view with an extent") {
  array x{gpu, "x", 12};
  x.assign({1, 2, 3, 4, 5, 6, 0, 0, 0, 0, 0, 0});
  const heddle::var<matrix<int>> wide{"wide", matrix<int>{x.memory.data(), 2, 3}};
  const heddle::var<matrix<int>> tall{"tall", matrix<int>{x.memory.data() + 5, 3, 2}};
  heddle::builder b;
  b.task("transpose", wide.read(), tall.write(),
         [](heddle::recorder& r, matrix<const int> from, matrix<int> to) {
           r.for_each(from.extent(0), from.extent(1), transpose{from, to});
         });
  heddle::cuda_executable exec{b.build()};
  CHECK_THAT(message_of([&] { exec.run(); }),
             ContainsSubstring("wide") && ContainsSubstring("tall"));
  tall.set(matrix<int>{x.memory.data() + 6, 3, 2});
  exec.run();
  CHECK(x.values() == numbers{1, 2, 3, 4, 5, 6, 1, 4, 2, 5, 3, 6});
}
