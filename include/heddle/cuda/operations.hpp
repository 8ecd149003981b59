#pragma once

// What a closure can record on the CUDA backend: the kernels behind `for_each` and `map`, and the
// operations that no other backend has. Reductions are apart, in <heddle/reduce.hpp>.

#include <heddle/cuda/capture.hpp>
#include <heddle/cuda/events.hpp>
#include <heddle/cuda/launch_kernel.hpp>
#include <heddle/cuda/loop_kernels.hpp>
