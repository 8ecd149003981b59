#include <heddle/cuda/nvtx.hpp>

#include <algorithm>
#include <string>

#include "support/cuda_fixture.hpp"
#include "support/model.hpp"

using namespace support;

namespace {

std::string opened_ranges;

constexpr heddle::range_hooks noted_ranges{
    [](const char* name) noexcept { opened_ranges += std::string{"("} + name; },
    []() noexcept { opened_ranges += ')'; }};

}  // namespace

TEST_CASE_METHOD(cuda_fixture, "without a GPU the best backend is the CPU, and CUDA says why") {
  CHECK(heddle::best_backend().is_cuda());
  sim::reset(1, GENERATE(sim::config{.device_count = 0}, sim::config{.driver_version = 0}));
  CHECK(heddle::best_backend() == heddle::cpu_backend());
  const heddle::graph g = heddle::builder{}.build();
  CHECK_THAT(message_of<heddle::cuda_error>([&] { heddle::cuda_executable{g}.run(); }),
             ContainsSubstring("no usable GPU"));
  CHECK_THAT(message_of<heddle::cuda_error>([&] { array(gpu, "x").resize(0); }),
             ContainsSubstring("no usable GPU"));
  sim::reset();
}

TEST_CASE_METHOD(cuda_fixture, "an old driver gets a chain of IF nodes") {
  sim::set_driver_version(12040);
  const array choice{gpu, "choice"};
  const array x{gpu, "x"};
  heddle::builder b;
  // The first case changes the selector to the second.
  b.switch_on("switch", choice.view.read(), only(choice, 1, add), only(x, 1, add), only(x, 5, add));
  heddle::cuda_executable exec{b.build()};
  exec.run();
  CHECK(std::ranges::count(types_in(exec.native_graph()), cudaGraphNodeTypeConditional) == 3);
  CHECK(x.first() == 0);
  exec.run();
  CHECK(x.first() == 1);
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    dice roll{seed};
    REQUIRE(follows_the_rule(roll, gpu, {.control_flow = true}));
  }
}

TEST_CASE_METHOD(cuda_fixture, "random programs do not depend on how CUDA schedules them") {
  for (std::uint64_t seed = 100; seed < 130; ++seed) {
    CAPTURE(seed);
    sim::reset(seed, {.queries_advance = seed % 2 == 0});
    dice roll{seed};
    REQUIRE(follows_the_rule(roll, gpu, {.control_flow = seed % 3 == 0, .graphs = 3}));
    REQUIRE_THAT(sim::violations(), Catch::Matchers::IsEmpty());
    REQUIRE(sim::live() == sim::handle_counts{});
  }
}

TEST_CASE_METHOD(cuda_fixture, "an executable stays on its device") {
  sim::reset(1, {.device_count = 2});
  const bool serial = GENERATE(false, true);
  const heddle::var<int> digit{"digit", 1};
  ok(cudaSetDevice(1));
  const array x{gpu, "x"};
  heddle::cuda_executable far{alone("far", x, digit, append), {.serial = serial}};
  ok(cudaSetDevice(0));
  const array y{gpu, "y"};
  heddle::builder b;
  task(b, "fetch", y, x, copy);
  heddle::cuda_executable near{b.build(), {.serial = serial}};
  far.launch();
  digit.set(2);
  far.launch();
  near.run();
  int current = -1;
  ok(cudaGetDevice(&current));
  CHECK(current == 0);
  CHECK(far.device() == 1);
  CHECK(far.last_update().step == update_step::patch);
  CHECK(y.first() == 12);
}

TEST_CASE_METHOD(cuda_fixture, "a failed update takes the device handle away until it is mended") {
  const array x{gpu, "x"};
  const heddle::var<int> amount{"amount", 1};
  const change picky = [](heddle::recorder& r, ints to, int by) {
    if (by < 0) throw std::runtime_error{"negative"};
    add(r, to, by);
  };
  heddle::cuda_executable exec{alone("picky", x, amount, picky), {.device_launch = true}};
  exec.update();
  CHECK(exec.device_handle().get().exec == exec.native_exec());
  CHECK(sim::pending_work() == 0);
  amount.set(-1);
  CHECK_THROWS_AS(exec.update(), heddle::task_error);
  CHECK_THROWS_AS(exec.device_handle().get(), heddle::usage_error);
  amount.set(1);
  exec.update();
  CHECK(exec.device_handle().get().exec == exec.native_exec());
}

TEST_CASE_METHOD(cuda_fixture, "ranges carry the names of the graph and its tasks") {
  const bool serial = GENERATE(false, true);
  const array x{gpu, "x"};
  heddle::builder b{"step"};
  task(b, "one", x, 1, add);
  task(b, "two", x, 1, add);
  opened_ranges.clear();
  heddle::cuda_executable{b.build(), {.serial = serial, .ranges = noted_ranges}}.run();
  CHECK(opened_ranges == (serial ? "(step(one)(two))" : "(one)(two)(step)"));
  heddle::cuda_executable{b.build(), {.serial = serial, .ranges = heddle::nvtx_ranges}}.run();
  CHECK(x.first() == 4);
}
