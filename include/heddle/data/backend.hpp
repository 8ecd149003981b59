#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace heddle {

class graph;
struct executable_options;

/// Where a buffer lives. On the CPU backend all three are ordinary memory.
enum class memory : std::uint8_t { device, pinned, host };

namespace detail {

class engine;

/// Stands for whichever device is current, or for none.
inline constexpr int any_device = -1;

struct memory_block {
  void* data = nullptr;
  int device = any_device;  // the one that was current when it was allocated
};

/// One kind of a backend's memory.
struct memory_source {
  /// Zeroed and aligned to `allocation_alignment`. It is complete on return.
  memory_block (*allocate)(std::size_t bytes);
  void (*deallocate)(memory_block block) noexcept;
};

/// A backend's entry points. They travel with the `backend` value, so a file built by the host
/// compiler can use a CUDA backend that an nvcc file chose.
struct backend_table {
  const char* name;
  bool is_cuda;
  engine* (*make_engine)(const graph&, const executable_options&);  // the caller owns it
  memory_source device_memory;
  memory_source pinned_memory;
  /// Device memory that a launch may allocate and free, since neither waits for other work.
  memory_source workspace_memory;
  /// Complete on return.
  void (*copy)(void* to, const void* from, std::size_t bytes, int device);
};

inline constexpr std::size_t allocation_alignment = 256;

}  // namespace detail

/// Where graphs run and buffers live. Get one from `best_backend`, `cpu_backend` or `cuda_backend`.
class backend {
public:
  explicit constexpr backend(const detail::backend_table& table) noexcept : table_{&table} {}

  /// "cpu" or "cuda".
  [[nodiscard]] std::string_view name() const noexcept { return table_->name; }
  [[nodiscard]] bool is_cuda() const noexcept { return table_->is_cuda; }

  friend bool operator==(backend left, backend right) noexcept {
    return left.is_cuda() == right.is_cuda();
  }

  friend const detail::backend_table& table_of(backend self) noexcept { return *self.table_; }

private:
  const detail::backend_table* table_;
};

}  // namespace heddle
