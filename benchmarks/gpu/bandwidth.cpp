// Loops over arrays that are far larger than the caches.

#include <heddle/reduce.hpp>

#include "gpu/array_race.hpp"
#include "gpu/sections.hpp"

namespace bench {

struct scale_element {
  template <class T>
  HEDDLE_HD void operator()(T x, T& out) const {
    out = scaled(x);
  }
};

struct combine_elements {
  template <class T>
  HEDDLE_HD void operator()(T x, T y, T& out) const {
    out = combined(x, y);
  }
};

struct combine_in_place {
  HEDDLE_HD void operator()(std::uint32_t y, std::uint32_t& out) const { out = combined(out, y); }
};

struct scale_in_place {
  HEDDLE_HD void operator()(std::uint32_t& out) const { out = scaled(out); }
};

struct scale_at {
  HEDDLE_HD void operator()(std::size_t i) const { out[i] = scaled(x[i]); }
  HEDDLE_HD void operator()(std::size_t row, std::size_t column) const {
    (*this)(row* columns + column);
  }
  HEDDLE_HD void operator()(std::size_t plane, std::size_t row, std::size_t column) const {
    (*this)(plane* rows + row, column);
  }

  const std::uint32_t* x;
  std::uint32_t* out;
  std::size_t rows = 0;
  std::size_t columns = 0;
};

namespace {

/// Where a row starts in the arrays, in elements.
struct offsets {
  std::size_t input = 0;
  std::size_t output = 0;
};

/// The race's arrays as variables of `T`, and the graph of one row.
template <class T>
class bandwidth_row {
public:
  using input = std::span<const T>;
  using output = std::span<T>;

  bandwidth_row(array_race& race, operation what, offsets start = {})
      : race_{race},
        what_{what},
        start_{start},
        count_{race.bytes / sizeof(T) - std::max(start.input, start.output)},
        x{"x", view(race.x, start.input, count_)},
        y{"y", view(race.y, start.input, count_)},
        out{"out", view(race.out, start.output, reduces() ? 1 : count_)} {}

  /// Declares one task that reads both inputs and writes the output.
  void task(std::function<void(heddle::recorder&, input, input, output)> closure) {
    tasks.task("loop", x.read(), y.read(), out.write(), std::move(closure));
  }

  /// `element(x, y)` gives an element of the output, or a term of the sum.
  void run(std::string_view name, T (*element)(T, T)) {
    const std::string label = fmt::format("{}, {} B", name, sizeof(T));
    if (!wanted(label)) return;
    const heddle::graph graph = tasks.build();
    require(std::ranges::all_of(graph.fusions(), &heddle::fusion::applied), "a cancelled fusion");
    race_.run(label, graph,
              {what_, sizeof(T), count_, x.get().data(), y.get().data(), out.get().data()},
              expected(element));
  }

private:
  static output view(heddle::buffer<std::byte>& memory, std::size_t first, std::size_t count) {
    return {reinterpret_cast<T*>(memory.data()) + first, count};
  }

  [[nodiscard]] bool reduces() const { return what_ == operation::sum || what_ == operation::dot; }

  [[nodiscard]] expected_output expected(T (*element)(T, T)) const {
    constexpr std::size_t period = array_race::period_bytes / sizeof(T);
    std::vector<T> values(period);
    T sum = 0;
    for (std::size_t i = 0; i < period; ++i) {
      const auto from = [&](const std::vector<std::byte>& bytes) {
        T value = 0;
        std::memcpy(&value, &bytes[(start_.input + i) % period * sizeof(T)], sizeof(T));
        return value;
      };
      values[i] = element(from(race_.x_period), from(race_.y_period));
      const std::size_t repeats = count_ / period + (i < count_ % period ? 1 : 0);
      sum = static_cast<T>(sum + repeats * values[i]);
    }
    if (reduces()) values = {sum};
    const auto bytes = std::as_bytes(std::span{values});
    return {{bytes.begin(), bytes.end()}, out.get().size_bytes()};
  }

  array_race& race_;
  operation what_;
  offsets start_;
  std::size_t count_;

public:
  const heddle::var<output> x, y, out;
  heddle::builder tasks{"bandwidth"};
};

template <class T>
T scaled_x(T x, T /*y*/) {
  return scaled(x);
}

template <class T>
T only_x(T x, T /*y*/) {
  return x;
}

template <class T>
void race_scale(array_race& race, std::string_view name, offsets start = {}) {
  bandwidth_row<T> row{race, operation::scale, start};
  row.tasks.map("scale", row.x.read(), row.out.write(), scale_element{});
  row.run(name, scaled_x<T>);
}

template <class T>
void race_combine(array_race& race) {
  bandwidth_row<T> row{race, operation::combine};
  row.tasks.map("combine", row.x.read(), row.y.read(), row.out.write(), combine_elements{});
  row.run("map of two", combined<T>);
}

template <class T>
void race_fill(array_race& race) {
  constexpr auto value = static_cast<T>(0x0123456789abcdefU);
  bandwidth_row<T> row{race, operation::fill};
  row.task([=](heddle::recorder& r, auto /*x*/, auto /*y*/, auto out) { r.fill(out, T{value}); });
  row.run("fill", [](T /*x*/, T /*y*/) { return T{value}; });
}

template <class T>
void race_sum(array_race& race) {
  bandwidth_row<T> row{race, operation::sum};
  row.task([](heddle::recorder& r, auto x, auto /*y*/, auto out) {
    r.reduce(out, x, T{0}, heddle::plus{});
  });
  row.run("reduce", only_x<T>);
}

template <class... T>
void race_each_width(array_race& race) {
  (race_scale<T>(race, "map of one"), ...);
  (race_combine<T>(race), ...);
  (race_fill<T>(race), ...);
  (race_sum<T>(race), ...);
}

using word = std::uint32_t;

void race_fused_chain(array_race& race) {
  bandwidth_row<word> row{race, operation::chain};
  const auto first = row.tasks.map("scale", row.x.read(), row.out.write(), scale_element{});
  const auto second =
      row.tasks.map("combine", row.y.read(), row.out.read_write(), combine_in_place{});
  const auto third = row.tasks.map("scale again", row.out.read_write(), scale_in_place{});
  row.tasks.fuse(first, second, third);
  row.run("three fused maps", chained<word>);
}

void race_for_each(array_race& race, int dimensions) {
  const std::size_t rows = options().quick ? 16 : 512;
  const std::size_t columns = dimensions == 2 ? 8192 : 512;
  bandwidth_row<word> row{race, operation::scale};
  row.task([=](heddle::recorder& r, auto x, auto /*y*/, auto out) {
    const scale_at body{x.data(), out.data(), rows, columns};
    if (dimensions == 1) r.for_each(out.size(), body);
    if (dimensions == 2) r.for_each(out.size() / columns, columns, body);
    if (dimensions == 3) r.for_each(out.size() / columns / rows, rows, columns, body);
  });
  row.run(fmt::format("for_each in {}-D", dimensions), scaled_x<word>);
}

void race_copy(array_race& race) {
  bandwidth_row<word> row{race, operation::copy};
  row.task([](heddle::recorder& r, auto x, auto /*y*/, auto out) { r.copy(out, x); });
  row.run("copy", only_x<word>);
}

void race_dot(array_race& race) {
  bandwidth_row<word> row{race, operation::dot};
  row.task([](heddle::recorder& r, auto x, auto y, auto out) {
    r.transform_reduce(out, x.size(), word{0}, heddle::plus{},
                       product_at<word>{x.data(), y.data()});
  });
  row.run("transform_reduce (dot)", [](word x, word y) { return x * y; });
}

}  // namespace

void bandwidth() {
  // Even the quick size holds 12,288 of the widest elements, enough for the 128-bit kernels.
  array_race race{options().quick ? std::size_t{96} << 10U : std::size_t{512} << 20U};
  race_each_width<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(race);
  race_dot(race);
  race_scale<word>(race, "map of misaligned slices", {.input = 1, .output = 1});
  race_scale<word>(race, "map of a misaligned input", {.input = 1, .output = 0});
  race_fused_chain(race);
  for (const int dimensions : {1, 2, 3}) race_for_each(race, dimensions);
  race_copy(race);
  race.finish();
}

}  // namespace bench
