#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "common/image.hpp"
#include "fluid/kernels.hpp"

namespace fluid {

/// Draws particles as soft discs that merge into a liquid, paler where it is fast.
class picture {
public:
  explicit picture(tank grid)
      : rows_{int(grid.rows) * scale}, columns_{int(grid.columns) * scale}, sums_(at(rows_, 0)) {}

  void draw(std::span<const particle> particles, example::color ink) {
    for (const particle& p : particles) {
      const example::color shade =
          example::mix(ink, {255, 255, 255}, 0.45F * std::hypot(p.velocity.x, p.velocity.y));
      const int x = int(p.position.x * scale);
      const int y = int(p.position.y * scale);
      for (int row = std::max(y - scale, 0); row < std::min(y + scale, rows_); ++row) {
        for (int column = std::max(x - scale, 0); column < std::min(x + scale, columns_);
             ++column) {
          const int distance = (row - y) * (row - y) + (column - x) * (column - x);
          const float nearness = 1 - float(distance) / (scale * scale);
          if (nearness <= 0) continue;
          const float weight = nearness * nearness;
          pixel& sum = sums_[at(row, column)];
          sum.weight += weight;
          sum.shade = example::mix(sum.shade, shade, weight / sum.weight);
        }
      }
    }
  }

  void write(const std::string& path) const {
    example::write_png(path, std::size_t(rows_), std::size_t(columns_),
                       [&](std::size_t row, std::size_t column) {
                         const pixel& sum = sums_[at(rows_ - 1 - int(row), int(column))];
                         return example::mix({14, 18, 34}, sum.shade, 3 * sum.weight - 0.6F);
                       });
  }

private:
  static constexpr int scale = 6;  // pixels along a cell

  struct pixel {
    example::color shade;
    float weight;
  };

  [[nodiscard]] std::size_t at(int row, int column) const {
    return std::size_t(row) * std::size_t(columns_) + std::size_t(column);
  }

  int rows_, columns_;
  std::vector<pixel> sums_;
};

}  // namespace fluid
