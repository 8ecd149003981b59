// What cuBLAS and cuSOLVER put into a capture.

#include "../support.hpp"

using namespace conformance;

#ifdef CONFORMANCE_HAS_LIBRARIES

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <functional>
#include <stdexcept>

namespace {

constexpr int largest_order = 2048;
constexpr std::size_t matrix_bytes = sizeof(double) * largest_order * largest_order;

/// Both libraries give 0 for success.
void must_succeed(int status, const char* name) {
  if (status != 0) {
    throw std::runtime_error{"unexpected status " + std::to_string(status) + " from " + name};
  }
}

void* zeroed_bytes(std::size_t bytes) {
  void* made = nullptr;
  must(cudaMalloc(&made, bytes));
  must(cudaMemset(made, 0, bytes));
  must(cudaDeviceSynchronize());
  return made;
}

double* new_matrix() { return static_cast<double*>(zeroed_bytes(matrix_bytes)); }

cublasHandle_t new_blas(cudaStream_t stream, bool with_workspace) {
  constexpr std::size_t workspace_bytes = std::size_t{32} << 20U;
  cublasHandle_t made = nullptr;
  must_succeed(cublasCreate(&made), "cublasCreate");
  must_succeed(cublasSetStream(made, stream), "cublasSetStream");
  if (with_workspace) {
    must_succeed(cublasSetWorkspace(made, zeroed_bytes(workspace_bytes), workspace_bytes),
                 "cublasSetWorkspace");
  }
  return made;
}

/// The cluster shapes of more than one block among the graph's kernels, such as " in 2x1x1".
std::string cluster_shapes(cudaGraph_t graph) {
  std::string text;
  for (cudaGraphNode_t node : nodes_of(graph)) {
    cudaGraphNodeType type{};
    cudaLaunchAttributeValue value{};
    if (cudaGraphNodeGetType(node, &type) != cudaSuccess || type != cudaGraphNodeTypeKernel ||
        cudaGraphKernelNodeGetAttribute(node, cudaLaunchAttributeClusterDimension, &value) !=
            cudaSuccess) {
      continue;
    }
    const auto [x, y, z] = value.clusterDim;
    const std::string shape =
        " in " + std::to_string(x) + 'x' + std::to_string(y) + 'x' + std::to_string(z);
    if (x * y * z > 1 && text.find(shape) == std::string::npos) {
      text += shape;
    }
  }
  return text;
}

/// The nodes that a routine makes for matrices of order 16, 128 and 2048.
std::string nodes_by_order(const char* name, cudaStream_t stream,
                           const std::function<int(int)>& routine) {
  list outcome;
  for (const int order : {16, 128, largest_order}) {
    cudaGraph_t graph = capture(stream, [&] { must_succeed(routine(order), name); });
    outcome.add(node_types(graph) + cluster_shapes(graph));
  }
  return name + (" [" + std::string{outcome}) + ']';
}

std::string blas_nodes(bool with_workspace) {
  cudaStream_t stream = new_stream();
  cublasHandle_t blas = new_blas(stream, with_workspace);
  const double* a = new_matrix();
  double* c = new_matrix();
  const double one = 1;
  const auto trsm = [&](int n) {
    return cublasDtrsm(blas, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T,
                       CUBLAS_DIAG_NON_UNIT, n, n, &one, a, n, c, n);
  };
  const auto syrk = [&](int n) {
    return cublasDsyrk(blas, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, n, n, &one, a, n, &one, c, n);
  };
  const auto gemm = [&](int n) {
    return cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, n, n, n, &one, a, n, a, n, &one, c, n);
  };
  return list{nodes_by_order("Dtrsm", stream, trsm), nodes_by_order("Dsyrk", stream, syrk),
              nodes_by_order("Dgemm", stream, gemm)};
}

std::string solver_nodes() {
  cudaStream_t stream = new_stream();
  cusolverDnHandle_t solver = nullptr;
  must_succeed(cusolverDnCreate(&solver), "cusolverDnCreate");
  must_succeed(cusolverDnSetStream(solver, stream), "cusolverDnSetStream");
  double* a = new_matrix();
  int* info = device_ints();
  return nodes_by_order("Dpotrf", stream, [&](int n) {
    int count = 0;
    must_succeed(cusolverDnDpotrf_bufferSize(solver, CUBLAS_FILL_MODE_LOWER, n, a, n, &count),
                 "cusolverDnDpotrf_bufferSize");
    // The capture is relaxed, so it may allocate; the graph never runs.
    double* workspace = nullptr;
    must(cudaMalloc(&workspace, sizeof(double) * (static_cast<std::size_t>(count) + 1)));
    return cusolverDnDpotrf(solver, CUBLAS_FILL_MODE_LOWER, n, a, n, workspace, count, info);
  });
}

/// Multiplies matrices of ones in TF32, for which cuBLAS uses clusters on sm_90, through an exec
/// that was made for another order. A right product has the order in each element.
std::string product_after_patch() {
  cudaStream_t stream = new_stream();
  cublasHandle_t blas = new_blas(stream, true);
  must_succeed(cublasSetMathMode(blas, CUBLAS_TF32_TENSOR_OP_MATH), "cublasSetMathMode");
  std::vector<float> values(std::size_t{largest_order} * largest_order, 1);
  const std::size_t bytes = values.size() * sizeof(float);
  auto* a = static_cast<float*>(zeroed_bytes(bytes));
  must(cudaMemcpy(a, values.data(), bytes, cudaMemcpyDefault));
  auto* c = static_cast<float*>(zeroed_bytes(bytes));
  const float one = 1;
  const float zero = 0;
  const auto product = [&](int n) {
    return capture(stream, [&] {
      must_succeed(
          cublasSgemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, n, n, n, &one, a, n, a, n, &zero, c, n),
          "Sgemm");
    });
  };
  cudaGraph_t before = product(256);
  cudaGraph_t after = product(largest_order);
  list outcome{node_types(before) + cluster_shapes(before),
               "then " + node_types(after) + cluster_shapes(after)};
  cudaGraph_t parent = new_graph();
  cudaGraphNode_t child = add_child(parent, before);
  cudaGraphExec_t exec = instantiate(parent);
  const cudaError_t patched = cudaGraphExecChildGraphNodeSetParams(exec, child, after);
  outcome.add(verdict(patched));
  if (patched == cudaSuccess) {
    outcome.add(try_run(exec));
    const bool copied = cudaMemcpy(values.data(), c, bytes, cudaMemcpyDefault) == cudaSuccess;
    outcome.add(copied && values == std::vector<float>(values.size(), largest_order) ? "right"
                                                                                     : "wrong");
  }
  return outcome;
}

}  // namespace

#define WITH_LIBRARIES(outcome) (outcome)
#else
#define WITH_LIBRARIES(outcome) \
  (std::string{skipped_prefix} + "this build has no cuBLAS and cuSOLVER")
#endif

NOTE("nodes of cuBLAS at orders 16, 128 and 2048, with a workspace") {
  return WITH_LIBRARIES(blas_nodes(true));
}

NOTE("nodes of cuBLAS at orders 16, 128 and 2048, without a workspace") {
  return WITH_LIBRARIES(blas_nodes(false));
}

NOTE("nodes of cuSOLVER at orders 16, 128 and 2048") { return WITH_LIBRARIES(solver_nodes()); }

NOTE("the child setter changes a cuBLAS product from order 256 to 2048") {
  return WITH_LIBRARIES(product_after_patch());
}
