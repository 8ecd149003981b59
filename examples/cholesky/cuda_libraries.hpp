#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <stdexcept>

#include <cublas_v2.h>
#include <cusolverDn.h>
#include <fmt/core.h>

#include "cholesky/tiles.hpp"

namespace cholesky {

/// Captures calls to cuBLAS and cuSOLVER. A handle is used only while capturing, so one serves all
/// tasks; a workspace is used at each launch, so each task needs its own.
class cuda_libraries final : public tile_operations {
public:
  explicit cuda_libraries(std::size_t side) : n_{static_cast<int>(side)} {
    cublasHandle_t blas = nullptr;
    check(cublasCreate(&blas), "cublasCreate");
    blas_.reset(blas);
    cusolverDnHandle_t solver = nullptr;
    check(cusolverDnCreate(&solver), "cusolverDnCreate");
    solver_.reset(solver);
    check(cusolverDnDpotrf_bufferSize(solver, lower, n_, nullptr, n_, &potrf_elements_),
          "cusolverDnDpotrf_bufferSize");
  }

  [[nodiscard]] std::size_t workspace_bytes() const override {
    return std::max(std::size_t{4} << 20U,
                    static_cast<std::size_t>(potrf_elements_) * sizeof(double));
  }

  void potrf(heddle::recorder& r, output a, int* status, workspace work) const override {
    const auto call = [=, this](cudaStream_t stream) {
      check(cusolverDnSetStream(solver_.get(), stream), "cusolverDnSetStream");
      check(cusolverDnDpotrf(solver_.get(), lower, n_, a.data(), n_,
                             reinterpret_cast<double*>(work.data()), potrf_elements_, status),
            "cusolverDnDpotrf");
    };
    heddle::capture(r, call, mode);
  }

  void trsm(heddle::recorder& r, input l, output b, workspace work) const override {
    capture_blas(r, work, "cublasDtrsm", [=, n = n_](cublasHandle_t blas) {
      return cublasDtrsm(blas, CUBLAS_SIDE_RIGHT, lower, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT, n, n,
                         &one, l.data(), n, b.data(), n);
    });
  }

  void syrk(heddle::recorder& r, input a, output c, workspace work) const override {
    capture_blas(r, work, "cublasDsyrk", [=, n = n_](cublasHandle_t blas) {
      return cublasDsyrk(blas, lower, CUBLAS_OP_N, n, n, &minus_one, a.data(), n, &one, c.data(),
                         n);
    });
  }

  void gemm(heddle::recorder& r, input a, input b, output c, workspace work) const override {
    capture_blas(r, work, "cublasDgemm", [=, n = n_](cublasHandle_t blas) {
      return cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, n, n, n, &minus_one, a.data(), n, b.data(),
                         n, &one, c.data(), n);
    });
  }

private:
  static constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
  static constexpr double one = 1;
  static constexpr double minus_one = -1;
  /// The libraries set themselves up at their first call, which only this mode allows.
  static constexpr cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;

  template <class Status>
  static void check(Status status, const char* call) {
    if (status == Status{}) return;
    throw std::runtime_error{fmt::format("{} gave status {}", call, static_cast<int>(status))};
  }

  template <class Call>
  void capture_blas(heddle::recorder& r, workspace work, const char* name, Call call) const {
    const auto calls = [=, blas = blas_.get()](cudaStream_t stream) {
      // In this order, since setting the stream drops the workspace.
      check(cublasSetStream(blas, stream), "cublasSetStream");
      check(cublasSetWorkspace(blas, work.data(), work.size()), "cublasSetWorkspace");
      check(call(blas), name);
    };
    heddle::capture(r, calls, mode);
  }

  struct destroy {
    void operator()(cublasHandle_t handle) const { cublasDestroy(handle); }
    void operator()(cusolverDnHandle_t handle) const { cusolverDnDestroy(handle); }
  };

  int n_;
  int potrf_elements_ = 0;
  std::unique_ptr<cublasContext, destroy> blas_;
  std::unique_ptr<cusolverDnContext, destroy> solver_;
};

}  // namespace cholesky
