#pragma once

// HEDDLE_CUDA_ON_HOST turns the CUDA backend on under a host compiler. It is for test builds that
// link a replacement runtime, and must be the same in every file of a program.
#if defined(__CUDACC__) || defined(HEDDLE_CUDA_ON_HOST)
#define HEDDLE_HAS_CUDA 1
#define HEDDLE_COMPILER_NAMESPACE with_cuda
#else
#define HEDDLE_HAS_CUDA 0
#define HEDDLE_COMPILER_NAMESPACE without_cuda
#endif

/// Marks a lambda or function that runs on both backends.
#if defined(__CUDACC__)
#define HEDDLE_HD __host__ __device__
#else
#define HEDDLE_HD
#endif

// Marks the definition of a public function that is declared apart. See
// <heddle/implementation.hpp>.
#if defined(HEDDLE_SEPARATE_COMPILATION)
#define HEDDLE_ENTRY
#else
#define HEDDLE_ENTRY inline
#endif

#define HEDDLE_NOINLINE [[gnu::noinline]]

// Error paths: kept out of line and compiled for size.
#define HEDDLE_COLD [[gnu::cold]]

// Process-wide state must be one object even across libraries built with hidden visibility.
#define HEDDLE_SHARED_STATE [[gnu::visibility("default")]]

// Promises the vectoriser that the iterations of the next loop do not depend on each other.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDA_ARCH__)
#define HEDDLE_INDEPENDENT_LOOP _Pragma("GCC ivdep")
#else
#define HEDDLE_INDEPENDENT_LOOP
#endif

// In device code, the first unrolls the next loop, so that an array which it indexes can stay in
// registers. The second keeps a loop with a stride of the whole grid as it is: unrolling that would
// take a division to count its passes.
#if defined(__CUDA_ARCH__)
#define HEDDLE_UNROLL _Pragma("unroll")
#define HEDDLE_NO_UNROLL _Pragma("unroll 1")
#else
#define HEDDLE_NO_UNROLL
#define HEDDLE_UNROLL
#endif

namespace heddle::detail {

// A template whose body depends on the compiler takes `this_compiler` as a default argument, so
// that its two forms have different symbols and link order cannot choose between them.
struct host_compiler {};
struct cuda_compiler {};

#if HEDDLE_HAS_CUDA
using this_compiler = cuda_compiler;
#else
using this_compiler = host_compiler;
#endif

}  // namespace heddle::detail
