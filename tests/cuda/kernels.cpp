// heddle's own kernels, at the sizes and alignments where they change their way of working.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>

#include "support/cuda_fixture.hpp"

using namespace support;

namespace support {

/// Enough items for a map to work on copies in registers, and not a whole number of tiles.
inline std::size_t large_count() {
  int multiprocessors = 0;
  int threads = 0;
  ok(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  ok(cudaDeviceGetAttribute(&threads, cudaDevAttrMaxThreadsPerMultiProcessor, 0));
  return static_cast<std::size_t>(multiprocessors * threads) * 2 + 37;
}

struct rgb {
  rgb() = default;
  HEDDLE_HD explicit rgb(int value)
      : red{static_cast<std::uint8_t>(value)},
        green{static_cast<std::uint8_t>(value + 1)},
        blue{static_cast<std::uint8_t>(value + 2)} {}
  HEDDLE_HD explicit operator int() const { return red + green + blue; }
  bool operator==(const rgb&) const = default;

  std::uint8_t red, green, blue;
};

/// A buffer of irregular values and its copy on the host. Its variable views a part of it, so a
/// comparison of the whole also finds writes outside that part.
template <class T>
struct mirrored {
  mirrored(heddle::backend where, std::size_t count) : expected(count + 64) {
    for (std::size_t i = 0; i < expected.size(); ++i) {
      expected[i] = static_cast<T>(static_cast<int>(i * 7 % 101));
    }
    memory = {where, expected};
    select(0, count);
  }

  void select(std::size_t first, std::size_t count) {
    view.set(memory.view().subspan(first, count));
    part = std::span{expected}.subspan(first, count);
  }

  [[nodiscard]] bool matches() const { return memory.to_vector() == expected; }

  std::vector<T> expected;
  std::span<T> part;
  heddle::buffer<T> memory;
  heddle::var<std::span<T>> view{"view"};
};

/// Leaves some elements alone.
struct copy_most {
  template <class From, class To>
  HEDDLE_HD void operator()(const From& from, To& to) const {
    if (static_cast<int>(from) % 3 != 0) to = static_cast<To>(static_cast<int>(from) + 1);
  }
};

template <class From, class To>
void check_map_at_every_alignment(heddle::backend where) {
  const std::size_t count = large_count();
  mirrored<From> x{where, count};
  mirrored<To> y{where, count};
  heddle::builder b;
  b.map("copy most", x.view.read(), y.view.write(), copy_most{});
  heddle::cuda_executable exec{b.build()};
  const std::size_t starts[][2] = {{0, 0}, {1, 1}, {1, 0}, {0, 3}, {15, 7}, {4, 4}};
  std::size_t length = count;
  for (const auto& [from, to] : starts) {
    CAPTURE(sizeof(From), sizeof(To), from, to, length);
    x.select(from, length);
    y.select(to, length);
    exec.run();
    for (std::size_t i = 0; i < length; ++i) copy_most{}(x.part[i], y.part[i]);
    CHECK(y.matches());
    length -= 19;
  }
  CHECK(x.matches());
}

/// Reads its input again after writing, so it can tell whether the two are one element.
struct write_then_read {
  HEDDLE_HD void operator()(const int& from, int& to) const {
    to = 5;
    to += from;
  }
};

struct add_atomically {
  HEDDLE_HD void operator()(int amount, int& to) const { heddle::atomic_add(to, amount); }
};

/// Writes 1 to the elements that it is given in place, and 2 to copies. It holds the bounds
/// inverted, so that they do not look like pointers.
struct note_place {
  HEDDLE_HD void operator()(const int& /*staged*/, int& element) const {
    const auto at = reinterpret_cast<std::uintptr_t>(&element);
    element = ~first <= at && at < ~last ? 1 : 2;
  }

  std::uintptr_t first;
  std::uintptr_t last;
};

inline note_place places_in(const array& x) {
  const auto first = reinterpret_cast<std::uintptr_t>(x.memory.data());
  return {~first, ~(first + x.memory.size() * sizeof(int))};
}

/// Writes the mirror image of its element.
struct scatter_backwards {
  HEDDLE_HD void operator()(int index, int& /*own*/) const { last[-index] = index; }
  int* last;
};

struct four_sums {
  double values[4];
};

/// Starts from zero, so it goes wrong if its result lies on top of an operand.
struct add_four {
  HEDDLE_HD four_sums operator()(const four_sums& left, const four_sums& right) const {
    four_sums sum{};
    for (int at = 0; at < 4; ++at) sum.values[at] = left.values[at] + right.values[at];
    return sum;
  }
};

struct four_ones {
  HEDDLE_HD four_sums operator()(std::size_t /*i*/) const { return {{1, 1, 1, 1}}; }
};

/// Argument-dependent lookup must not take this for heddle's function of that name.
template <class T>
T* address_of(T* pointer) {
  return pointer;
}

struct mix_into {
  HEDDLE_HD void operator()(int from, int& to) const { to = (to * 3 + from + salt) % 1009; }
  int salt;
};

struct count_visit {
  HEDDLE_HD void operator()(std::size_t row, std::size_t column) const { (*this)(0, row, column); }
  HEDDLE_HD void operator()(std::size_t plane, std::size_t row, std::size_t column) const {
    const std::size_t at = (plane * rows + row) * columns + column;
    cells[at] += row < rows && column < columns ? 1 : 100;
  }

  int* cells;
  std::size_t rows;
  std::size_t columns;
};

/// Has no default constructor, and is no whole number of words.
struct bounds {
  HEDDLE_HD bounds(std::uint8_t value) : least{value}, most{value}, count{1} {}
  bool operator==(const bounds&) const = default;

  std::uint16_t least, most, count;
};

struct merge_bounds {
  HEDDLE_HD bounds operator()(bounds left, const bounds& right) const {
    left.least = heddle::minimum{}(left.least, right.least);
    left.most = heddle::maximum{}(left.most, right.most);
    left.count = heddle::plus{}(left.count, right.count);
    return left;
  }
};

template <class T>
void check_fill_and_copy(heddle::backend where) {
  mirrored<T> x{where, large_count()};
  mirrored<T> y{where, large_count()};
  const heddle::var<T> value{"value"};
  heddle::builder b;
  b.task("copy", x.view.read(), y.view.write(),
         [](heddle::recorder& r, std::span<const T> from, std::span<T> to) { r.copy(to, from); });
  b.task(
      "fill", value.read(), x.view.slice(0, 1).read(), x.view.slice(1, heddle::from_end{}).write(),
      [](heddle::recorder& r, T given, std::span<const T>, std::span<T> to) { r.fill(to, given); });
  heddle::cuda_executable exec{b.build()};
  const std::size_t cases[][3] = {{0, 0, 1},
                                  {1, 1, 2},
                                  {0, 5, 15},
                                  {3, 0, 17},
                                  {15, 15, 33},
                                  {0, 4, 1000},
                                  {2, 1, 1025},
                                  {0, 0, large_count()},
                                  {7, 8, large_count()}};
  for (const auto& [from, to, count] : cases) {
    CAPTURE(sizeof(T), from, to, count);
    x.memory.copy_from(x.expected = y.expected);
    x.select(from, count);
    y.select(to, count);
    value.set(static_cast<T>(static_cast<int>(0x1234 + count + from)));
    exec.run();
    std::ranges::copy(x.part, y.part.begin());
    std::ranges::fill(x.part.subspan(1), value.get());
    CHECK(y.matches());
    CHECK(x.matches());
  }
}

}  // namespace support

TEST_CASE_METHOD(cuda_fixture, "a large map is right at every alignment, and may skip elements",
                 "[kernels]") {
  check_map_at_every_alignment<std::uint8_t, std::uint8_t>(gpu);
  check_map_at_every_alignment<float, float>(gpu);
  check_map_at_every_alignment<short, double>(gpu);
  check_map_at_every_alignment<rgb, rgb>(gpu);
}

TEST_CASE_METHOD(cuda_fixture, "a large map that names a view twice sees one element",
                 "[kernels]") {
  const array x{gpu, "x", large_count()};
  heddle::builder b;
  b.map("in place", x.view.read(), x.view.write(), write_then_read{});
  heddle::cuda_executable{b.build()}.run();
  CHECK((x.values() == numbers(large_count(), 10)));
}

TEST_CASE_METHOD(cuda_fixture, "a large map accumulates in place, and adds atomically to a copy",
                 "[kernels]") {
  const array x{gpu, "x", large_count()};
  const array y{gpu, "y", large_count()};
  const heddle::token unrelated;
  heddle::builder b;
  b.map("place", unrelated.read(), x.view.read(), y.view.accumulate(), places_in(y));
  b.map("add", y.view.read(), x.view.read_write(), add_atomically{});
  b.map("add", y.view.read(), x.view.accumulate(), add_atomically{});
  heddle::cuda_executable{b.build()}.run();
  CHECK((y.values() == numbers(large_count(), 1)));
  CHECK((x.values() == numbers(large_count(), 2)));
}

TEST_CASE_METHOD(cuda_fixture, "a large map whose function uses addresses gets the elements",
                 "[kernels]") {
  const array x{gpu, "x", large_count()};
  const array y{gpu, "y", large_count()};
  heddle::builder b;
  b.map("place", x.view.read(), y.view.write(), places_in(y));
  const heddle::graph g = b.build();
#if HEDDLE_TEST_SIMULATED
  // The host compiler says nothing of local memory, so the test does in its place.
  heddle::cuda_executable staging{g};
  staging.run();
  REQUIRE(y.first() == 2);
  sim::set_kernel_resources(kernel_of(nodes_of(staging.native_graph())[0]).func,
                            {.local_bytes = 32});
#endif
  heddle::cuda_executable{g}.run();
  CHECK((y.values() == numbers(large_count(), 1)));
}

TEST_CASE_METHOD(cuda_fixture, "a large map may write its output through a pointer", "[kernels]") {
  array indices{gpu, "indices", large_count()};
  array out{gpu, "out", large_count()};
  numbers expected(large_count());
  std::iota(expected.begin(), expected.end(), 0);
  indices.assign(expected);
  heddle::builder b;
  b.map("scatter", indices.view.read(), out.view.write(),
        scatter_backwards{out.memory.data() + large_count() - 1});
  heddle::cuda_executable{b.build()}.run();
  std::ranges::reverse(expected);
  CHECK((out.values() == expected));
}

TEST_CASE_METHOD(cuda_fixture, "a reduction's operator may build its result piece by piece",
                 "[kernels]") {
  heddle::buffer<four_sums> result{gpu, 1};
  const heddle::var<std::span<four_sums>> sums{"sums", result.view()};
  heddle::builder b;
  b.task("sum", sums.write(), [](heddle::recorder& r, std::span<four_sums> to) {
    r.transform_reduce(to, 5000, four_sums{}, add_four{}, four_ones{});
  });
  heddle::cuda_executable{b.build()}.run();
  CHECK(result.to_vector()[0].values[3] == 5000);
}

TEST_CASE_METHOD(cuda_fixture, "fused maps pass values on, whichever views they share",
                 "[kernels]") {
  const bool reversed = GENERATE(false, true);
  const std::size_t count = 700;
  mirrored<int> views[] = {{gpu, count}, {gpu, count}, {gpu, count}};
  // Each number says in base 3 which views the three maps read and write.
  for (std::size_t choice = reversed ? 300 : 0; choice < 729; choice += reversed ? 41 : 1) {
    std::size_t used[6];
    for (std::size_t at = 0, rest = choice; at < 6; ++at, rest /= 3) used[at] = rest % 3;
    // An element that a map reads and writes under two names has a test of its own.
    if (used[0] == used[1] || used[2] == used[3] || used[4] == used[5]) continue;
    CAPTURE(choice, reversed);
    for (std::size_t at = 0; at < 3; ++at) views[at].select((choice >> at) % 2 + choice % 3, count);
    const std::size_t off = choice % 11;
    heddle::builder b;
    const auto declare = [&](std::size_t map) {
      mirrored<int>& from = views[used[2 * map]];
      mirrored<int>& to = views[used[2 * map + 1]];
      const mix_into mix{static_cast<int>(map)};
      for (std::size_t i = 0; i < count && map != off; ++i) mix(from.part[i], to.part[i]);
      return b.map("mix", from.view.read(), to.view.read_write(), mix);
    };
    const std::array maps{declare(0), declare(1), declare(2)};
    reversed ? b.fuse(maps[2], maps[1], maps[0]) : b.fuse(maps[0], maps[1], maps[2]);
    const heddle::graph g = b.build();
    REQUIRE(g.fusions()[0].applied);
    heddle::cuda_executable exec{g};
    if (off < 3) exec.enable(maps[off], false);
    exec.run();
    REQUIRE(std::ranges::all_of(views, &mirrored<int>::matches));
  }
}

TEST_CASE_METHOD(cuda_fixture, "fused maps may differ in length", "[kernels]") {
  mirrored<int> views[] = {{gpu, 3000}, {gpu, 3000}, {gpu, 1100}, {gpu, 1100}};
  heddle::builder b;
  const auto declare = [&b](mirrored<int>& from, mirrored<int>& to) {
    for (std::size_t i = 0; i < to.part.size(); ++i) mix_into{1}(from.part[i], to.part[i]);
    return b.map("mix", from.view.read(), to.view.read_write(), mix_into{1});
  };
  const std::array maps{declare(views[0], views[1]), declare(views[2], views[3]),
                        declare(views[1], views[0])};
  b.fuse(maps[0], maps[1], maps[2]);
  heddle::cuda_executable{b.build()}.run();
  CHECK(std::ranges::all_of(views, &mirrored<int>::matches));
}

TEST_CASE_METHOD(cuda_fixture, "fills and copies are right at every alignment and length",
                 "[kernels]") {
  check_fill_and_copy<std::uint8_t>(gpu);
  check_fill_and_copy<short>(gpu);
  check_fill_and_copy<int>(gpu);
  check_fill_and_copy<double>(gpu);
}

TEST_CASE_METHOD(cuda_fixture, "loops of every shape visit each index once", "[kernels]") {
  using extents = std::array<std::size_t, 3>;
  const extents shape =
      GENERATE(extents{1, 1, 1}, extents{1, 1, 5000}, extents{1, 5000, 1}, extents{5000, 1, 1},
               extents{1, 67, 131}, extents{7, 2, 3}, extents{9, 33, 65}, extents{2, 2, 700},
               extents{40, 50, 70}, extents{1, 2, 50'000});
  CAPTURE(shape);
  const array x{gpu, "x", shape[0] * shape[1] * shape[2]};
  heddle::builder b;
  task(b, "visit", x, 0, [shape](heddle::recorder& r, ints cells, int /*unused*/) {
    const count_visit body{cells.data(), shape[1], shape[2]};
    r.for_each(shape[0], shape[1], shape[2], body);
    r.for_each(shape[0] * shape[1], shape[2], count_visit{cells.data(), SIZE_MAX, shape[2]});
  });
  heddle::cuda_executable{b.build()}.run();
  CHECK((x.values() == numbers(x.memory.size(), 2)));
}

TEST_CASE_METHOD(cuda_fixture, "a reduction takes each term once, of any type and alignment",
                 "[kernels]") {
  mirrored<std::uint8_t> terms{gpu, 70'000};
  heddle::buffer<bounds> result{gpu, 1};
  const heddle::var<std::span<bounds>> found{"found", result.view()};
  heddle::builder b;
  b.task("bounds", terms.view.read(), found.write(),
         [](heddle::recorder& r, std::span<const std::uint8_t> from, std::span<bounds> to) {
           r.reduce(to, from, bounds{50}, merge_bounds{});
         });
  heddle::cuda_executable exec{b.build()};
  for (const std::size_t count :
       {0U, 1U, 15U, 16U, 47U, 511U, 529U, 4095U, 4097U, 16'384U, 16'385U, 70'000U}) {
    CAPTURE(count);
    terms.select(count % 3, count);
    exec.run();
    bounds got{0};
    result.copy_to({&got, 1});
    CHECK(got == std::accumulate(terms.part.begin(), terms.part.end(), bounds{50}, merge_bounds{}));
  }
}

TEST_CASE_METHOD(cuda_fixture, "a sum has the same bits wherever its terms lie", "[kernels]") {
  const std::size_t count = 50'001;
  heddle::buffer<float> memory{gpu, count + 3};
  heddle::buffer<float> result{gpu, 1};
  const heddle::var<std::span<float>> terms{"terms"};
  const heddle::var<std::span<float>> sum{"sum", result.view()};
  heddle::builder b;
  b.task("sum", terms.read(), sum.write(),
         [](heddle::recorder& r, std::span<const float> from, std::span<float> to) {
           r.reduce(to, from, 0.0F, heddle::plus{});
         });
  heddle::cuda_executable exec{b.build()};
  std::vector<std::uint32_t> bits;
  for (const std::size_t first : {0U, 0U, 1U, 2U, 3U, 0U}) {
    std::vector<float> values(memory.size());
    for (std::size_t i = 0; i < count; ++i) values[first + i] = 1 / static_cast<float>(i + 1);
    memory.copy_from(values);
    terms.set(memory.view().subspan(first, count));
    exec.run();
    bits.push_back(std::bit_cast<std::uint32_t>(result.to_vector()[0]));
  }
  CHECK(bits == std::vector(bits.size(), bits[0]));
  CHECK(std::abs(std::bit_cast<float>(bits[0]) - 11.397024F) < 1e-4F);
}
