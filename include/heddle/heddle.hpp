#pragma once

// Variables, the builder, the CPU backend and DOT export; under nvcc, the CUDA backend too.

#include <heddle/core/buffer.hpp>
#include <heddle/core/builder.hpp>
#include <heddle/core/executable.hpp>
#include <heddle/core/export.hpp>
#include <heddle/core/reduction.hpp>

#if HEDDLE_HAS_CUDA
#include <heddle/cuda/backend.hpp>
#include <heddle/cuda/operations.hpp>
#endif

#if !defined(HEDDLE_SEPARATE_COMPILATION) && !defined(__CUDA_ARCH__)
#include <heddle/definitions/all.hpp>
#endif

namespace heddle {
inline namespace HEDDLE_COMPILER_NAMESPACE {

/// CUDA if nvcc compiles the calling file and a GPU answers, else the CPU.
[[nodiscard]] inline backend best_backend() noexcept {
#if HEDDLE_HAS_CUDA
  if (detail::find_gpu() == cudaSuccess) return backend{detail::cuda_table};
#endif
  return cpu_backend();
}

}  // namespace HEDDLE_COMPILER_NAMESPACE
}  // namespace heddle
