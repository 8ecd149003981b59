#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/report.hpp"

// Colours, and PNG files without a library.

namespace example {

/// Each part runs from 0 to 255.
struct color {
  float red, green, blue;
};

/// `from` at a share of 0 or less, `to` at 1 or more.
inline color mix(color from, color to, float share) {
  share = share > 0 ? std::min(share, 1.0F) : 0;
  return {from.red + share * (to.red - from.red), from.green + share * (to.green - from.green),
          from.blue + share * (to.blue - from.blue)};
}

/// From dark through violet and orange to pale yellow, as `level` goes from 0 to 1.
inline color glow(float level) {
  color shade = mix({8, 8, 28}, {110, 30, 120}, 3 * level);
  shade = mix(shade, {240, 110, 40}, 3 * level - 1);
  return mix(shade, {255, 250, 190}, 3 * level - 2);
}

namespace png {

inline std::string big_endian(std::size_t value) {
  return {static_cast<char>(value >> 24U), static_cast<char>(value >> 16U),
          static_cast<char>(value >> 8U), static_cast<char>(value)};
}

inline std::uint32_t crc32(std::string_view bytes) {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    std::uint32_t entry = byte;
    for (int bit = 0; bit < 8; ++bit) entry = (entry >> 1U) ^ ((entry & 1U) * 0xedb88320U);
    table[byte] = entry;
  }
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) crc = (crc >> 8U) ^ table[(crc ^ std::uint8_t(byte)) & 0xffU];
  return ~crc;
}

inline std::string chunk(std::string_view type, std::string_view data) {
  const std::string checked = std::string{type}.append(data);
  return big_endian(data.size()) + checked + big_endian(crc32(checked));
}

/// A zlib stream of stored blocks, which are not compressed.
inline std::string zlib_stream(std::string_view bytes) {
  constexpr std::size_t largest_block = 0xffff;
  std::string out = "\x78\x01";
  for (std::size_t at = 0; at < bytes.size(); at += largest_block) {
    const std::size_t size = std::min(largest_block, bytes.size() - at);
    out += static_cast<char>(at + size == bytes.size());
    for (const std::size_t byte : {size, size >> 8U, ~size, ~size >> 8U}) {
      out += static_cast<char>(byte);
    }
    out += bytes.substr(at, size);
  }
  std::uint32_t low = 1;
  std::uint32_t high = 0;
  for (const char byte : bytes) {
    low = (low + std::uint8_t(byte)) % 65521;
    high = (high + low) % 65521;
  }
  return out + big_endian(high << 16U | low);
}

}  // namespace png

/// `pixel(row, column)` gives each `color`. Row 0 is the top one.
template <class Pixel>
void write_png(const std::string& path, std::size_t rows, std::size_t columns, Pixel pixel) {
  std::string lines;
  for (std::size_t row = 0; row < rows; ++row) {
    lines += '\0';  // no filter
    for (std::size_t column = 0; column < columns; ++column) {
      const color shade = pixel(row, column);
      for (const float part : {shade.red, shade.green, shade.blue}) {
        lines += static_cast<char>(static_cast<int>(part));
      }
    }
  }
  const std::string eight_bit_rgb{8, 2, 0, 0, 0};
  write_file(path, "\x89PNG\r\n\x1a\n" +
                       png::chunk("IHDR", png::big_endian(columns) + png::big_endian(rows) +
                                              eight_bit_rgb) +
                       png::chunk("IDAT", png::zlib_stream(lines)) + png::chunk("IEND", ""));
}

}  // namespace example
