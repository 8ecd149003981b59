#include "allocator.hpp"
#include "support/cuda_fixture.hpp"

using namespace support;

TEST_CASE_METHOD(cuda_fixture, "steady launches allocate nothing, even with a change in each") {
  const heddle::backend where = GENERATE(false, true) ? gpu : heddle::cpu_backend();
  const int changes = GENERATE(0, 1, 2);
  CAPTURE(where.name(), changes);
  const array x{where, "x"};
  const array y{where, "y"};
  const array z{where, "z"};
  const heddle::var<int> value{"value", 0};
  heddle::builder b;
  task(b, "fill", x, value, fill);
  for (int i = 0; i < 20; ++i) task(b, "step", z, y, plus_one);
  heddle::executable exec{b.build(), where};
  const auto launches = [&] {
    for (int round = 1; round <= 100; ++round) {
      if (changes == 1) value.set(round);
      if (changes == 2) swap(y.view, z.view);
      exec.run();
    }
  };
  heap::doomed = heap::allocations = 0;
  {
    const heap::watch watching;
    launches();
  }
  CHECK(heap::allocations.exchange(0) != 0);
  {
    const heap::watch watching;
    launches();
  }
  CHECK(heap::allocations == 0);
  CHECK(x.first() == (changes == 1 ? 100 : 0));
}
