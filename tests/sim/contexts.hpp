#pragma once

#include <cstddef>

namespace sim::detail {

/// A device's primary context. It exists while the runtime or the program holds it.
struct primary_context {
  [[nodiscard]] bool exists() const { return held_by_runtime || retains != 0; }

  bool held_by_runtime = false;
  std::size_t retains = 0;
};

/// Refuses a device that does not exist.
void require_device(int device);
/// Makes the device's context the thread's current one, in place of any other, and creates it.
void bind_context(int device);
/// Whether kernels of `device` may use the memory of `owner`.
bool reaches_device(int device, int owner);

}  // namespace sim::detail
