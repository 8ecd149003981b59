#pragma once

// Brings in the CUDA runtime's declarations, and refuses a compiler or toolkit that cannot build
// the CUDA backend. Every header of the backend reaches this one.

#include <heddle/platform/config.hpp>

#if !HEDDLE_HAS_CUDA
#error "heddle: the CUDA backend's headers need nvcc; pass a heddle::backend to other files instead"
#endif

#include <cuda_runtime.h>

static_assert(CUDART_VERSION >= 12040, "heddle needs CUDA 12.4 or later");

// The one place where a kernel loses its type. A replacement runtime defines this to learn it.
#ifndef HEDDLE_KERNEL_ADDRESS
#define HEDDLE_KERNEL_ADDRESS(kernel) reinterpret_cast<const void*>(kernel)
#endif
