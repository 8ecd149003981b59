#pragma once

#include <atomic>
#include <cstddef>

/// Steers this program's `operator new`, which leaves the simulator's own allocations alone.
namespace heap {

/// Allocations count, and may fail, only while this is set.
inline std::atomic<bool> watched{false};
inline std::atomic<std::size_t> allocations{0};
/// The allocation that fails, counted from 1.
inline std::atomic<std::size_t> doomed{0};

class watch {
public:
  watch() noexcept { watched = true; }
  watch(const watch&) = delete;
  watch& operator=(const watch&) = delete;
  ~watch() { watched = false; }
};

}  // namespace heap
