#pragma once

#include <cstddef>
#include <cstdint>
#include <map>

namespace sim::detail {

/// A range of addresses from which one kind of CUDA memory is allocated. It can be accessed only
/// between `open` and `close`. AddressSanitizer reports accesses to the gap after each block.
class arena {
public:
  /// Throws `std::bad_alloc` if the addresses cannot be reserved.
  arena();
  arena(const arena&) = delete;
  arena& operator=(const arena&) = delete;
  ~arena();

  /// Gives a block that is aligned to 256 bytes, or null if none fits.
  std::byte* take(std::size_t bytes);
  /// Takes back a block of the size that it was asked for with.
  void give_back(std::byte* address, std::size_t bytes);
  /// Returns the pages to the system. All blocks must have been given back.
  void clear();

  /// These nest, and act on all threads.
  void open();
  void close();

  [[nodiscard]] bool contains(std::uintptr_t address) const;

private:
  void protect(int protection) const;

  std::byte* base_;
  /// How far blocks have reached since `clear`. Nothing beyond is ever accessible.
  std::size_t extent_ = 0;
  std::size_t openings_ = 0;
  /// Offsets and sizes.
  std::map<std::size_t, std::size_t> free_ranges_;
};

}  // namespace sim::detail
