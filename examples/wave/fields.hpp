#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <vector>

#include "common/image.hpp"

// The problem on the host: its start, a change of grid, the plain solver and the pictures.

namespace wave {

/// Sound in the unit square, on a staggered grid. Pressure is at the centre of a cell, and the two
/// flows go through its left and its top face.
struct fields {
  explicit fields(std::size_t cells_per_side)
      : side{cells_per_side},
        open(side * side),
        pressure(open),
        flow_x(open),
        flow_y(open),
        exposure(open) {
    for (std::size_t row = 1; row + 1 < side; ++row) {
      const bool slit = std::abs(std::abs(centre(row) - 0.5F) - 5.0F / 64) < 1.0F / 64 + 1e-4F;
      for (std::size_t column = 1; column + 1 < side; ++column) {
        const bool wall = std::abs(centre(column) - 0.375F) < 1.0F / 128 + 1e-4F;
        open[row * side + column] = wall && !slit ? 0 : 1;
      }
    }
  }

  [[nodiscard]] float centre(std::size_t cell) const {
    return (static_cast<float>(cell) + 0.5F) / static_cast<float>(side);
  }

  std::size_t side;
  std::vector<float> open;  // 0 in the border and in a wall with two slits, else 1
  std::vector<float> pressure, flow_x, flow_y;
  std::vector<float> exposure;  // the square of the pressure, summed over time
};

/// A short train of waves that heads for the slits.
inline fields wave_packet(std::size_t side) {
  fields out{side};
  const float cell = 1 / static_cast<float>(side);
  const auto packet = [cell](float x, float y) {
    const float along = (x - 0.19F) / 0.075F;
    const float across = (y - 0.5F) / 0.2F;
    return std::exp(-along * along - across * across) *
           std::sin(2 * std::numbers::pi_v<float> * x / (12 * cell));
  };
  for (std::size_t i = side; i < side * side; ++i) {
    const float x = out.centre(i % side);
    const float y = out.centre(i / side);
    out.pressure[i] = out.open[i] * packet(x, y);
    // A flow is half a cell to the left, and half a time step behind.
    out.flow_x[i] = out.open[i] * out.open[i - 1] * packet(x - cell / 4, y);
  }
  return out;
}

/// The same state with twice as many cells each way, by bilinear interpolation.
inline fields refined(const fields& coarse) {
  fields fine{2 * coarse.side};
  // `down` and `right` say where in its cell a field's value lies.
  const auto sample = [&](const std::vector<float>& from, std::size_t i, float down, float right) {
    const std::size_t fine_row = i / fine.side;
    const float last = static_cast<float>(coarse.side) - 1.01F;
    const float y = std::clamp((static_cast<float>(fine_row) - down) / 2, 0.0F, last);
    const float x = std::clamp((static_cast<float>(i % fine.side) - right) / 2, 0.0F, last);
    const float* const above = &from[std::size_t(y) * coarse.side + std::size_t(x)];
    const float* const below = above + coarse.side;
    return std::lerp(std::lerp(above[0], above[1], x - std::floor(x)),
                     std::lerp(below[0], below[1], x - std::floor(x)), y - std::floor(y));
  };
  for (std::size_t i = 0; i < fine.open.size(); ++i) {
    if (fine.open[i] == 0) continue;
    fine.pressure[i] = sample(coarse.pressure, i, 0.5F, 0.5F);
    fine.exposure[i] = sample(coarse.exposure, i, 0.5F, 0.5F);
    fine.flow_x[i] = fine.open[i - 1] * sample(coarse.flow_x, i, 0.5F, 0);
    fine.flow_y[i] = fine.open[i - fine.side] * sample(coarse.flow_y, i, 0, 0.5F);
  }
  return fine;
}

/// One time step without heddle.
inline void plain_step(fields& f, float dt) {
  const std::size_t side = f.side;
  const std::size_t cells = side * side;
  const float rate = dt * static_cast<float>(side);
  for (std::size_t i = side; i < cells; ++i) {
    f.flow_x[i] -= rate * f.open[i] * f.open[i - 1] * (f.pressure[i] - f.pressure[i - 1]);
    f.flow_y[i] -= rate * f.open[i] * f.open[i - side] * (f.pressure[i] - f.pressure[i - side]);
  }
  for (std::size_t i = 0; i < cells - side; ++i) {
    f.pressure[i] -= rate * (f.flow_x[i + 1] - f.flow_x[i] + f.flow_y[i + side] - f.flow_y[i]);
    f.exposure[i] += dt * f.pressure[i] * f.pressure[i];
  }
}

inline void write_pictures(const fields& f) {
  constexpr example::color wall{170, 175, 185};
  example::write_png("wave.png", f.side, f.side, [&](std::size_t row, std::size_t column) {
    const float value = f.pressure[row * f.side + column];
    const float level = std::tanh(7 * std::abs(value));
    const example::color bright =
        value > 0 ? example::color{255, 170, 60} : example::color{60, 160, 255};
    return f.open[row * f.side + column] == 0 ? wall : example::mix({8, 8, 28}, bright, level);
  });
  example::write_png("wave-exposure.png", f.side, f.side, [&](std::size_t row, std::size_t column) {
    const std::size_t i = row * f.side + column;
    return f.open[i] == 0 ? wall : example::glow(std::tanh(10 * std::sqrt(f.exposure[i])));
  });
}

}  // namespace wave
