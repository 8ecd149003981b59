#include "support/cuda_fixture.hpp"

using namespace support;

TEST_CASE_METHOD(cuda_fixture, "if and switch follow a value on the device") {
  array choice{gpu, "choice"};
  const array x{gpu, "x"};
  heddle::builder b;
  task(b, "start", x, 9, fill);
  b.if_then("if", choice.view.read(), only(x, 1, append));
  b.if_else("else", choice.view.read(), only(x, 2, append), only(x, 3, append));
  b.switch_on("switch", choice.view.read(), only(x, 4, append), only(x, 5, append),
              task_list{[](heddle::builder& /*empty*/) {}});
  heddle::cuda_executable exec{b.build(), {.serial = GENERATE(false, true)}};
  exec.update();
  for (const auto& [value, expected] :
       {std::pair{0, 934}, {1, 9125}, {2, 912}, {3, 912}, {-1, 912}}) {
    choice.assign({value});
    CHECK(step_of_run(exec) == update_step::none);
    CHECK(x.first() == expected);
  }
}

TEST_CASE_METHOD(cuda_fixture, "loops nest, and an inner limit starts afresh on each pass") {
  array outer{gpu, "outer"};
  const array inner{gpu, "inner"};
  const array x{gpu, "x"};
  const heddle::var<int> passes{"passes", 2};
  const task_list inner_body = [&](heddle::builder& b) {
    task(b, "work", x, 1, captured_add);
    task(b, "count", inner, -1, add);
  };
  const task_list outer_body = [&](heddle::builder& b) {
    task(b, "arm", inner, passes, fill);
    b.while_loop("inner", inner.view.read(), inner_body, {.max_iterations = 4});
    task(b, "count", outer, -1, add);
  };
  heddle::builder b;
  const heddle::task_id loop = b.while_loop("outer", outer.view.read(), outer_body);
  heddle::cuda_executable exec{b.build(), {.serial = GENERATE(false, true)}};
  const auto total_after = [&](int outer_passes) {
    outer.assign({outer_passes});
    exec.run();
    return x.first();
  };
  CHECK(total_after(0) == 0);
  CHECK(total_after(3) == 6);
  passes.set(100);
  CHECK(total_after(3) == 18);
  exec.enable(loop, false);
  CHECK(total_after(3) == 18);
  exec.enable(loop, true);
  CHECK(total_after(1) == 22);
}

TEST_CASE_METHOD(cuda_fixture, "a body holds copies, reductions and temporaries") {
  array from{gpu, "from", 9};
  from.assign({1, 2, 3, 4, 5, 6, 7, 8, 9});
  array go{gpu, "go"};
  go.assign({1});
  const array sum{gpu, "sum"};
  const heddle::var<std::size_t> size{"size", 8};
  const task_list summing = [&](heddle::builder& b) {
    const auto scratch = b.temporary<int>("scratch", size);
    b.task("copy", scratch.write(), from.view.read(),
           transfer{[](heddle::recorder& r, ints to, const_ints all) {
             copy(r, to, all.first(to.size()));
           }});
    b.task("sum", sum.view.write(), scratch.read(),
           transfer{[](heddle::recorder& r, ints to, const_ints terms) {
             r.reduce(to, terms, 0, heddle::plus{});
           }});
  };
  heddle::builder b;
  b.if_then("if", go.view.read(), summing);
  heddle::cuda_executable exec{b.build()};
  exec.run();
  CHECK(sum.first() == 36);
  for (const int count : {0, 9}) {
    size.set(static_cast<std::size_t>(count));
    exec.run();
    CHECK(sum.first() == 5 * count);
  }
}

TEST_CASE_METHOD(cuda_fixture, "a condition follows its variable to other memory") {
  array go{gpu, "go"};
  array other{gpu, "other"};
  const array x{gpu, "x"};
  other.assign({3});
  heddle::builder b;
  b.while_loop("while", go.view.read(), task_list{[&](heddle::builder& inner) {
                 task(inner, "work", x, 1, add);
                 task(inner, "count", go, -1, add);
               }});
  heddle::cuda_executable exec{b.build()};
  exec.run();
  swap(go.view, other.view);
  exec.run();
  CHECK(x.first() == 3);
}
