#include <heddle/heddle.hpp>

#include <optional>
#include <vector>

#include "support/common.hpp"
#include "support/programs.hpp"

using namespace support;

TEST_CASE("a 20-stage pipeline of equal buffers uses two, at each size") {
  const heddle::var<int> n{"n", 1024};
  const int_array result{"result", 1};
  heddle::builder b;
  std::vector<heddle::temporary<int>> stages;
  stages.reserve(20);
  while (stages.size() < 20) stages.push_back(b.temporary<int>("stage", n));
  b.task("source", stages[0].write(), fill_ones);
  for (std::size_t i = 1; i < 20; ++i)
    b.task("step", stages[i - 1].read(), stages[i].write(), successor);
  b.task(
      "sum", stages[19].read(), result.view.write(),
      [](heddle::recorder& r, const_ints from, ints to) { r.reduce(to, from, 0, heddle::plus{}); });
  heddle::cpu_executable step{b.build()};
  step.run();
  CHECK(result.first() == 20 * 1024);
  CHECK(step.temporaries().used == 2 * 4096);
  CHECK(step.temporaries().sum == 20 * 4096);

  for (const int size : {0, 5, 8192}) {
    step.launch();
    n.set(size);
    step.run();
    CHECK(result.first() == 20 * size);
  }
  CHECK(step.temporaries().used == 2 * 8192 * sizeof(int));

  n.set(-4);
  CHECK_THAT(message_of<heddle::usage_error>([&] { step.run(); }), ContainsSubstring("\"stage\""));
  n.set(1);
  step.run();
  CHECK(result.first() == 20);
}

TEST_CASE("two temporaries share memory only if all their uses are ordered") {
  std::size_t shared = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    dice roll{seed};
    heddle::builder b;
    std::vector<heddle::temporary<int>> scratch;
    std::vector<std::vector<heddle::task_id>> users(6);
    std::vector<ints> placed(6);
    while (scratch.size() < 6) scratch.push_back(b.temporary<int>("t", 1 + roll.below(300)));
    const std::vector<heddle::token> lanes(2);
    for (std::size_t at = 0; at < 14; ++at) {
      const std::size_t which = (at / 3 + roll.below(2)) % 6;
      users[which].push_back(
          b.task("use", scratch[which].write(), lanes[roll.one_in(4) ? 1 : 0].write(),
                 [&placed, which](heddle::recorder&, ints memory) { placed[which] = memory; }));
    }
    const heddle::graph g = b.build();
    heddle::cpu_executable step{g};
    step.update();
    for (std::size_t one = 0; one < 6; ++one) {
      for (std::size_t two = 0; two < one; ++two) {
        if (placed[one].empty() || placed[two].empty()) continue;
        if (&placed[one].back() < placed[two].data() || &placed[two].back() < placed[one].data())
          continue;
        ++shared;
        CAPTURE(seed);
        REQUIRE((g.precedes(users[one].back(), users[two].front()) ||
                 g.precedes(users[two].back(), users[one].front())));
      }
    }
  }
  CHECK(shared > 20);
}

TEST_CASE("a temporary from outside a loop keeps its value from pass to pass") {
  const int_array always{"always", 1};
  const int_array result{"result", 1};
  const heddle::token order;
  heddle::builder b;
  const auto kept = b.temporary<int>("kept", 1);
  b.task("arm", always.view.write(), fill_ones);
  b.task("start", kept.write(), fill_ones);
  b.while_loop("loop", always.view.read(),
               [&](heddle::builder& body) {
                 const auto passing = body.temporary<int>("passing", 1);
                 body.task("count", order.write(), kept.read_write(), increment);
                 body.task("report", order.write(), kept.read(), result.view.write(), successor);
                 body.task("scribble", order.write(), passing.write(), fill_ones);
               },
               {.max_iterations = 3});
  heddle::cpu_executable{b.build()}.run();
  CHECK(result.first() == 5);
}

TEST_CASE("a temporary stays within its builder and its body") {
  const int_array flag{"flag", 1};
  heddle::builder b;
  std::optional<heddle::temporary<int>> inner;
  b.if_then("if", flag.view.read(),
            [&](heddle::builder& body) { inner.emplace(body.temporary<int>("inner", 1)); });
  heddle::builder other;
  CHECK_THROWS_AS(other.task("steal", inner->write()), heddle::usage_error);
  b.task("outside", inner->write());
  CHECK_THAT(message_of<heddle::usage_error>([&] { static_cast<void>(b.build()); }),
             ContainsSubstring("\"outside\"") && ContainsSubstring("\"inner\""));
}
