#pragma once

#include <cuda.h>

#include "runtime.hpp"

namespace sim::detail {

/// Like `api` and `unstoppable_api`, but these need no context and leave the last error alone. The
/// driver's error codes have the numbers of the runtime's.
CUresult driver_api(const char* name, action body);
CUresult unstoppable_driver_api(const char* name, action body);

// The driver's calls on devices and contexts, which programs reach by cudaGetDriverEntryPoint.
CUresult device_get(CUdevice* out, int ordinal);
CUresult retain_primary_context(CUcontext* out, CUdevice device);
CUresult release_primary_context(CUdevice device);
CUresult primary_context_state(CUdevice device, unsigned* flags, int* active);
CUresult push_context(CUcontext context);
CUresult pop_context(CUcontext* out);
CUresult current_context(CUcontext* out);

}  // namespace sim::detail
