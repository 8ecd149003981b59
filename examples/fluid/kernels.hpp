#pragma once

#include <cstddef>
#include <span>

#include <heddle/heddle.hpp>

// The loop bodies of a FLIP solver. Lengths are in cells and times in steps, and y points up.

namespace fluid {

using input = std::span<const float>;
using output = std::span<float>;

inline constexpr float gravity = 0.01F;
inline constexpr float rest_density = 4;  // particles in a cell

struct vec {
  float x, y;
};

struct particle {
  vec position, velocity;
};

/// The particles' velocities along one axis, summed by weight at one face.
struct face_sum {
  float momentum, mass;
};

enum class axis : unsigned { x, y };

[[nodiscard]] HEDDLE_HD inline float along(axis which, vec value) {
  return which == axis::x ? value.x : value.y;
}

[[nodiscard]] HEDDLE_HD inline float clamp(float value, float least, float most) {
  return value > least ? (value < most ? value : most) : least;
}

/// The four grid values around a point, and their bilinear weights.
struct stencil {
  std::size_t index[4];
  float weight[4];

  [[nodiscard]] HEDDLE_HD float sample(input field) const {
    float sum = 0;
    for (int k = 0; k < 4; ++k) sum += weight[k] * field[index[k]];
    return sum;
  }
};

/// A staggered grid. Each cell has a density and a pressure at its centre, and flows through its
/// left and its bottom face. All fields have a spare row and column, for the far walls.
struct tank {
  std::size_t rows, columns;

  [[nodiscard]] HEDDLE_HD std::size_t stride() const { return columns + 1; }
  [[nodiscard]] HEDDLE_HD std::size_t size() const { return (rows + 1) * stride(); }

  [[nodiscard]] HEDDLE_HD stencil centres_near(vec at) const {
    return near(between_centres(at.x, columns), between_centres(at.y, rows));
  }

  [[nodiscard]] HEDDLE_HD stencil faces_near(axis normal, vec at) const {
    return normal == axis::x ? near(at.x, between_centres(at.y, rows))
                             : near(between_centres(at.x, columns), at.y);
  }

  [[nodiscard]] HEDDLE_HD bool is_wall(axis normal, std::size_t row, std::size_t column) const {
    return row == rows || column == columns || (normal == axis::x ? column : row) == 0;
  }

private:
  [[nodiscard]] HEDDLE_HD static float between_centres(float position, std::size_t cells) {
    return clamp(position - 0.5F, 0, float(cells - 1));
  }

  [[nodiscard]] HEDDLE_HD stencil near(float x, float y) const {
    const int column = int(x);
    const int row = int(y);
    const float right = x - float(column);
    const float up = y - float(row);
    const std::size_t i = std::size_t(row) * stride() + std::size_t(column);
    return {{i, i + 1, i + stride(), i + stride() + 1},
            {(1 - right) * (1 - up), right * (1 - up), (1 - right) * up, right * up}};
  }
};

struct scatter_mass {
  tank grid;
  std::span<const particle> particles;
  output density;

  HEDDLE_HD void operator()(std::size_t i) const {
    const stencil cells = grid.centres_near(particles[i].position);
    for (int k = 0; k < 4; ++k) heddle::atomic_add(density[cells.index[k]], cells.weight[k]);
  }
};

struct scatter_momentum {
  tank grid;
  axis normal;
  std::span<const particle> particles;
  std::span<face_sum> sums;

  HEDDLE_HD void operator()(std::size_t i) const {
    const stencil faces = grid.faces_near(normal, particles[i].position);
    const float speed = along(normal, particles[i].velocity);
    for (int k = 0; k < 4; ++k) {
      heddle::atomic_add(sums[faces.index[k]].momentum, faces.weight[k] * speed);
      heddle::atomic_add(sums[faces.index[k]].mass, faces.weight[k]);
    }
  }
};

struct square {
  input values;

  HEDDLE_HD float operator()(std::size_t i) const { return values[i] * values[i]; }
};

struct average {
  HEDDLE_HD void operator()(face_sum sum, float& flow) const {
    flow = sum.mass > 1e-6F ? sum.momentum / sum.mass : 0;
  }
};

struct apply_forces {
  tank grid;
  axis normal;
  input before;
  output flow;

  HEDDLE_HD void operator()(std::size_t row, std::size_t column) const {
    const std::size_t i = row * grid.stride() + column;
    flow[i] = grid.is_wall(normal, row, column) ? 0 : before[i] + along(normal, {0, -gravity});
  }
};

/// The outflow that pressure must add to each cell: enough to cancel its net inflow, and a little
/// more where particles have crowded.
struct find_excess {
  tank grid;
  input flow_x, flow_y, density;
  output excess;

  HEDDLE_HD void operator()(std::size_t row, std::size_t column) const {
    const std::size_t i = row * grid.stride() + column;
    const float inflow = flow_x[i] - flow_x[i + 1] + flow_y[i] - flow_y[i + grid.stride()];
    excess[i] = inflow + 0.02F * clamp(density[i] / rest_density - 1, -0.2F, 2);
  }
};

/// Over-relaxes the pressure in the cells of one colour of a chessboard. Air has no pressure.
struct relax {
  tank grid;
  std::size_t color;
  input density, excess;
  output pressure;

  HEDDLE_HD void operator()(std::size_t row, std::size_t pair) const {
    const std::size_t column = 2 * pair + (row + color) % 2;
    if (column >= grid.columns) return;
    const std::size_t i = row * grid.stride() + column;
    const float own = pressure[i];
    if (density[i] < 0.4F * rest_density) {
      pressure[i] = 0;
      return;
    }
    const float around = (column > 0 ? pressure[i - 1] : own) +
                         (column + 1 < grid.columns ? pressure[i + 1] : own) +
                         (row > 0 ? pressure[i - grid.stride()] : own) +
                         (row + 1 < grid.rows ? pressure[i + grid.stride()] : own);
    pressure[i] = own + 1.85F * ((around + excess[i]) / 4 - own);
  }
};

struct project {
  tank grid;
  axis normal;
  input pressure;
  output flow;

  HEDDLE_HD void operator()(std::size_t row, std::size_t column) const {
    if (grid.is_wall(normal, row, column)) return;
    const std::size_t i = row * grid.stride() + column;
    flow[i] -= pressure[i] - pressure[i - (normal == axis::x ? 1 : grid.stride())];
  }
};

/// Finds the grid's flow at a particle, and how much of it is new in this step.
struct gather {
  struct result {
    float flow, change;
  };

  tank grid;
  axis normal;
  std::span<const particle> particles;
  input before, flow;
  std::span<result> results;

  HEDDLE_HD void operator()(std::size_t i) const {
    const stencil faces = grid.faces_near(normal, particles[i].position);
    const float now = faces.sample(flow);
    results[i] = {now, now - faces.sample(before)};
  }
};

struct move {
  tank grid;

  HEDDLE_HD void operator()(gather::result x, gather::result y, particle& p) const {
    step(x, grid.columns, p.position.x, p.velocity.x);
    step(y, grid.rows, p.position.y, p.velocity.y);
  }

  /// A particle keeps most of its own velocity; the share that it takes from the grid is viscosity.
  HEDDLE_HD static void step(gather::result from, std::size_t cells, float& position,
                             float& velocity) {
    velocity = 0.95F * (velocity + from.change) + 0.05F * from.flow;
    position = clamp(position + from.flow, 0.05F, float(cells) - 0.05F);
  }
};

}  // namespace fluid
