#pragma once

#include <nvtx3/nvToolsExt.h>

#include <heddle/execute/options.hpp>

namespace heddle {

/// For `executable_options::ranges`: an NVTX range with each task's name. It needs the toolkit's
/// headers, and no GPU. Its functions do not throw or wait, and any thread may call them.
inline constexpr range_hooks nvtx_ranges{[](const char* name) noexcept { nvtxRangePushA(name); },
                                         []() noexcept { nvtxRangePop(); }};

}  // namespace heddle
