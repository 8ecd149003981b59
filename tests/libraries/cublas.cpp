#include "support/cuda_fixture.hpp"

#if HEDDLE_TEST_HAS_CUBLAS

#include <cublas_v2.h>

#include <memory>
#include <stdexcept>

namespace blas_test {

using support::cuda_fixture;

using floats = std::span<float>;
using const_floats = std::span<const float>;
using values = std::vector<float>;

constexpr std::size_t workspace_bytes = std::size_t{32} << 20U;  // as advised for Hopper

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error{cublasGetStatusString(status)};
}

std::shared_ptr<cublasContext> make_handle() {
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle));
  return {handle, cublasDestroy};
}

/// C is `rows` x `columns`, and A is `rows` x `depth`. All are stored by columns.
struct shape {
  int rows;
  int columns;
  int depth;
};

/// Records C = A B, with TF32 allowed: on Hopper the kernels for it run in clusters, whose shape
/// follows the size. Without `workspace`, cuBLAS provides its own.
void record_product(heddle::recorder& r, cublasHandle_t blas, shape size, const_floats a,
                    const_floats b, floats c, std::span<std::byte> workspace = {}) {
  const auto calls = [=](cudaStream_t stream) {
    const float one = 1;
    const float zero = 0;
    check(cublasSetStream(blas, stream));
    if (!workspace.empty()) check(cublasSetWorkspace(blas, workspace.data(), workspace.size()));
    check(cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, size.rows, size.columns, size.depth, &one,
                       a.data(), CUDA_R_32F, size.rows, b.data(), CUDA_R_32F, size.depth, &zero,
                       c.data(), CUDA_R_32F, size.rows, CUBLAS_COMPUTE_32F_FAST_TF32,
                       CUBLAS_GEMM_DEFAULT));
  };
  heddle::capture(r, calls, cudaStreamCaptureModeRelaxed);
}

/// Integers from -3 to 3. TF32 holds them, and float their sums of products, without rounding.
values small_integers(std::size_t count, unsigned seed) {
  values made(count);
  for (float& each : made) {
    seed = seed * 1664525U + 1013904223U;
    each = static_cast<float>((seed >> 16U) % 7U) - 3;
  }
  return made;
}

/// `matrix` times `vector`, exactly. The matrix has as many columns as the vector has elements.
std::vector<double> times(const values& matrix, int row_count, const std::vector<double>& vector) {
  std::vector<double> result(static_cast<std::size_t>(row_count));
  for (std::size_t column = 0; column < vector.size(); ++column) {
    for (std::size_t row = 0; row < result.size(); ++row) {
      result[row] += matrix[column * result.size() + row] * vector[column];
    }
  }
  return result;
}

/// Three matrices whose sizes are a parameter.
struct product : cuda_fixture {
  static constexpr std::size_t capacity = std::size_t{2048} * 2048;

  /// Runs at `wanted` on a cleared C, and compares C w with A (B w), which is cheap on the host.
  bool is_right_at(heddle::executable& exec, shape wanted) {
    c_memory.copy_from(values(capacity, 0.5F));
    size.set(wanted);
    exec.run();
    std::vector<double> weights(static_cast<std::size_t>(wanted.columns));
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = static_cast<double>(i + 1);
    return times(c_memory.to_vector(), wanted.rows, weights) ==
           times(a_values, wanted.rows, times(b_values, wanted.depth, weights));
  }

  const std::shared_ptr<cublasContext> blas = make_handle();
  const values a_values = small_integers(capacity, 1), b_values = small_integers(capacity, 2);
  heddle::buffer<float> a_memory{gpu, a_values}, b_memory{gpu, b_values}, c_memory{gpu, capacity};
  const heddle::var<floats> a{"A", a_memory.view()}, b{"B", b_memory.view()},
      c{"C", c_memory.view()};
  heddle::var<shape> size{"size"};
};

/// Small, large and back. A deep product is split along its depth, which needs the workspace.
constexpr shape sizes[] = {{64, 64, 64},       {2048, 2048, 2048}, {64, 64, 64},
                           {512, 512, 512},    {1024, 1024, 1024}, {2048, 128, 2048},
                           {128, 2048, 2048},  {64, 64, 65'536},   {33, 17, 129},
                           {2048, 2048, 2048}, {64, 64, 64}};

TEST_CASE_METHOD(product, "cuBLAS is captured again at other sizes, with a workspace temporary") {
  heddle::builder tasks;
  tasks.task("product", size.read(), a.read(), b.read(), c.write(),
             tasks.temporary<std::byte>("workspace", workspace_bytes).write(),
             [this](heddle::recorder& r, shape now, const_floats left, const_floats right,
                    floats to, std::span<std::byte> workspace) {
               record_product(r, blas.get(), now, left, right, to, workspace);
             });
  heddle::cuda_executable exec{tasks.build()};
  for (const shape each : sizes) {
    CAPTURE(each.rows, each.columns, each.depth);
    CHECK(is_right_at(exec, each));
  }
}

TEST_CASE_METHOD(product, "cuBLAS without a workspace runs, or before 12.9 is refused by name") {
  heddle::builder tasks;
  tasks.task("product", size.read(), a.read(), b.read(), c.write(),
             [this](heddle::recorder& r, shape now, const_floats left, const_floats right,
                    floats to) { record_product(r, blas.get(), now, left, right, to); });
  heddle::cuda_executable exec{tasks.build()};
  for (const shape each : sizes) {
    CAPTURE(each.rows, each.columns, each.depth);
    // cuBLAS decides at each size whether it allocates.
    bool right = false;
    try {
      right = is_right_at(exec, each);
    } catch (const heddle::usage_error& refusal) {
      INFO(refusal.what());
      CHECK_FALSE(support::captures_may_allocate());
      CHECK_THAT(refusal.what(),
                 support::ContainsSubstring("product") && support::ContainsSubstring("allocate"));
      continue;
    }
    CHECK(right);
    CHECK(is_right_at(exec, each));
  }
}

TEST_CASE_METHOD(cuda_fixture, "cuBLAS follows buffers that are swapped at each launch") {
  // More tasks than an update always patches, so that executable graphs may be kept.
  const std::size_t blocks = GENERATE(1U, 20U);
  constexpr int side = 128;
  constexpr std::size_t block = std::size_t{side} * side;
  constexpr std::size_t launches = 11;
  CAPTURE(blocks);

  // Multiplying by this matrix moves each row down by one, and the last to the top.
  values rotation(block);
  for (std::size_t column = 0; column < side; ++column) {
    rotation[column * side + (column + 1) % side] = 1;
  }
  const values start = small_integers(blocks * block, 3);
  const auto blas = make_handle();
  heddle::buffer<float> rotation_memory{gpu, rotation}, even{gpu, start}, odd{gpu, start.size()};
  heddle::var<floats> rotate{"rotate", rotation_memory.view()};
  heddle::var<floats> now{"now", even.view()}, next{"next", odd.view()};

  heddle::builder tasks;
  const auto shared_workspace = tasks.temporary<std::byte>("workspace", workspace_bytes);
  for (std::size_t first = 0; first < start.size(); first += block) {
    tasks.task("rotate", rotate.read(), now.slice(first, block).read(),
               next.slice(first, block).write(), shared_workspace.write(),
               [&blas](heddle::recorder& r, const_floats left, const_floats right, floats to,
                       std::span<std::byte> workspace) {
                 record_product(r, blas.get(), {side, side, side}, left, right, to, workspace);
               });
  }
  heddle::cuda_executable exec{tasks.build()};
  for (std::size_t launch = 0; launch < launches; ++launch) {
    exec.launch();
    swap(now, next);
  }
  exec.wait();

  values expected(start.size());
  for (std::size_t i = 0; i < start.size(); ++i) {
    expected[i / side * side + (i + launches) % side] = start[i];
  }
  const bool rotated_at_each_launch = odd.to_vector() == expected;
  CHECK(rotated_at_each_launch);
}

}  // namespace blas_test

#else

TEST_CASE("cuBLAS is captured") { SKIP("cuBLAS is not installed"); }

#endif
