// Built by nvcc and linked to the simulator, where its kernels make nodes and do not run. The
// simulator refuses a kernel that is missing from the device code.
#define HEDDLE_TEST_ON_SIMULATOR

#include "host_side.hpp"
#include "support/cuda_fixture.hpp"

using namespace support;

namespace support {

void record_loop(heddle::recorder& r, ints x, int amount) {
  r.for_each(x.size(), affine{x.data(), x.data(), 1, amount});
}

void dual_lambdas(heddle::recorder& r, ints x, int amount) {
  const char padded = 1;
  r.for_each(x.size(), [=] HEDDLE_HD(std::size_t i) { x[i] += padded * amount; });
  r.for_each(1, [] HEDDLE_HD(std::size_t) {});
}

void device_lambda(heddle::recorder& r, ints x, int amount) {
  const std::int64_t wide = amount;  // stray bytes in this kind's padding would count as a change
  r.for_each(x.size(), [=] __device__(std::size_t i) { x[i] += static_cast<int>(wide); });
}

void chevron_launch(heddle::recorder& r, ints x, int threads) {
  heddle::capture(r, [=](cudaStream_t stream) {
    add_kernel<><<<1, static_cast<unsigned>(threads), 0, stream>>>(x.data(), x.size(), 1);
  });
}

}  // namespace support

TEST_CASE_METHOD(cuda_fixture, "each compiler keeps its own best_backend, and shares classes") {
  CHECK(heddle::best_backend().is_cuda());
  CHECK_FALSE(host_side::best_backend().is_cuda());
  CHECK(host_side::class_sizes() == sizes_in_this_file());
}

TEST_CASE_METHOD(cuda_fixture, "a file of the host compiler's uses a CUDA backend it is given") {
  CHECK(host_side::upload_and_fill(gpu) == numbers{7, 8});
  CHECK(sim::calls("cudaGraphAddKernelNode") == 1);
  CHECK(sim::calls("cudaGraphLaunch") == 1);
}

TEST_CASE_METHOD(cuda_fixture, "one body has a kernel only where nvcc compiled it") {
  const array x{gpu, "x", 1, heddle::memory::pinned};
  const heddle::var<int> one{"one", 1};
  heddle::builder ours;
  task(ours, "from nvcc", x, one, record_loop);
  ours.map("from nvcc", x.view.read_write(), add_one{});
  heddle::cuda_executable exec{ours.build()};
  exec.run();
  CHECK(types_in(exec.native_graph()) == node_types(2, cudaGraphNodeTypeKernel));

  heddle::builder theirs[2];
  task(theirs[0], "from the host compiler", x, one, host_side::record_loop);
  host_side::declare_map(theirs[1], x);
  for (const heddle::builder& b : theirs) {
    CHECK_THAT(message_of([&] { heddle::cuda_executable{b.build()}.run(); }),
               ContainsSubstring("from the host compiler") && ContainsSubstring("nvcc"));
    heddle::cpu_executable{b.build()}.run();
  }
  heddle::cpu_executable{ours.build()}.run();
  CHECK(x.first() == 4);
}

TEST_CASE_METHOD(cuda_fixture, "an extended lambda is patched only when its captures change") {
  const array x{gpu, "x"};
  const heddle::var<int> amount{"amount", 1};
  heddle::cuda_executable exec{alone("lambda", x, amount, GENERATE(&dual_lambdas, &device_lambda))};
  exec.run();
  amount.touch();
  CHECK(step_of_run(exec) == update_step::none);
  amount.set(2);
  CHECK(step_of_run(exec) == update_step::patch);
  CHECK(sim::calls("cudaGraphExecKernelNodeSetParams") == 1);
}

TEST_CASE_METHOD(cuda_fixture, "the CPU runs a HEDDLE_HD lambda, and refuses a __device__ one") {
  const array x{heddle::cpu_backend(), "x"};
  const heddle::var<int> amount{"amount", 3};
  heddle::cpu_executable{alone("dual", x, amount, dual_lambdas)}.run();
  CHECK(x.first() == 3);
  CHECK_THAT(
      message_of([&] { heddle::cpu_executable{alone("culprit", x, amount, device_lambda)}.run(); }),
      ContainsSubstring("culprit"));
}

TEST_CASE_METHOD(cuda_fixture, "a reduction is one kernel at every size") {
  array terms{gpu, "terms", 1'000'000};
  const array sum{gpu, "sum"};
  heddle::builder b;
  task(b, "before", terms, 1, record_loop);
  task(b, "sum", sum, terms, [](heddle::recorder& r, ints to, const_ints from) {
    r.reduce(to, from, 0, heddle::plus{});
  });
  task(b, "after", sum, 1, record_loop);
  heddle::cuda_executable exec{b.build()};
  exec.run();
  REQUIRE(types_in(exec.native_graph()) == node_types(3, cudaGraphNodeTypeKernel));
  const std::vector<cudaGraphNode_t> nodes = nodes_of(exec.native_graph());
  for (std::size_t at = 1; at < 3; ++at)
    CHECK(dependencies_of(nodes[at]) == std::vector{nodes[at - 1]});
  for (const std::size_t size : {0U, 1U, 300U}) {
    terms.resize(size);
    CHECK(step_of_run(exec) == update_step::patch);
  }
}

TEST_CASE_METHOD(cuda_fixture, "heddle's own kernels are in the device code") {
  const array x{gpu, "x"};
  const array y{gpu, "y"};
  const array none{gpu, "none", 0};
  heddle::builder b;
  task(b, "idle", none, 1, record_loop);
  b.if_then("condition", x.view.read(), task_list{[&](heddle::builder& inner) {
              task(inner, "fill", x, 1, fill);
              task(inner, "copy", y, x, copy);
            }});
  CHECK(heddle::cuda_executable{b.build()}.update().step == update_step::instantiate);
  CHECK(sim::calls("cudaGraphAddKernelNode") == 4);
}

TEST_CASE_METHOD(cuda_fixture, "a bad chevron launch in a capture names its task") {
  const array x{gpu, "x"};
  const heddle::var<int> threads{"threads", 2000};
  heddle::cuda_executable exec{alone("culprit", x, threads, chevron_launch)};
  CHECK_THAT(message_of<heddle::cuda_error>([&] { exec.run(); }), ContainsSubstring("culprit"));
  threads.set(32);
  exec.run();
  CHECK(types_in(exec.native_graph()) == node_types{cudaGraphNodeTypeGraph});
}
