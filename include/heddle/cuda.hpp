#pragma once

// The CUDA backend and its own operations. It needs nvcc.

#include <heddle/cuda/runtime.hpp>
#include <heddle/heddle.hpp>
