#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include <heddle/core/arguments.hpp>
#include <heddle/core/recorder.hpp>

// Element-wise tasks, and their fusion into one loop.

namespace heddle::detail {

template <class Element>
struct element_argument {
  [[nodiscard]] HEDDLE_HD Element& at(std::size_t i) const { return data[i]; }
  [[nodiscard]] bool same(const element_argument& other) const { return data == other.data; }
  /// Asks for `count` elements from `first` on, which may lie past the end.
  void prefetch(std::size_t first, std::size_t count) const {
    const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(data) + first * sizeof(Element);
    for (std::size_t at = 0; at < count * sizeof(Element) && at < 1024; at += 64) {
      __builtin_prefetch(reinterpret_cast<const void*>(start + at));
    }
  }

  Element* data;
};

template <class T>
struct parameter_argument {
  [[nodiscard]] HEDDLE_HD const T& at(std::size_t /*i*/) const { return value; }
  [[nodiscard]] bool same(const parameter_argument& other) const {
    return same_value(value, other.value);
  }
  void prefetch(std::size_t /*first*/, std::size_t /*count*/) const {}
  T value;
};

template <class Value>
auto map_argument(const Value& value) {
  if constexpr (view<Value> && contiguous<Value>) {
    return element_argument<element_of<Value>>{value.data()};
  } else {
    static_assert(!view<Value>, "heddle: map works on contiguous 1-D views and parameters");
    return parameter_argument<Value>{value};
  }
}

template <class F, class Indices, class... Arguments>
struct map_body;

template <class F, std::size_t... Index, class... Arguments>
struct map_body<F, std::index_sequence<Index...>, Arguments...> {
  using body_tag = composite_body;
  static constexpr bool on_host = runs_on_host<F>();
  static constexpr bool on_device = runs_on_device<F>();
  static constexpr const char* label = "map";

  /// A task's function never changes, so only the arguments can differ.
  static bool same(const map_body& left, const map_body& right) {
    return (item_at<Index>(left.arguments).same(item_at<Index>(right.arguments)) && ...);
  }

  HEDDLE_ANY_SIDE
  HEDDLE_HD void operator()(std::size_t i) const { function(item_at<Index>(arguments).at(i)...); }

  template <std::size_t Count>
  void run_tile(std::size_t first) const {
    (item_at<Index>(arguments).prefetch(first + 8 * Count, Count), ...);
    HEDDLE_INDEPENDENT_LOOP
    for (std::size_t i = 0; i < Count; ++i) (*this)(first + i);
  }

  pack<Arguments...> arguments;
  F function;
};

template <class Body>
struct sized_body {
  Body body;
  std::size_t length;
};

/// The common length of a map's views.
class map_length {
public:
  explicit map_length(const recording& out) noexcept : out_{out} {}

  template <class Value>
  void include(const Value& value) {
    if constexpr (view<Value> && contiguous<Value>) include(value.data(), value.size());
  }

  [[nodiscard]] std::size_t get() const noexcept { return length_; }

private:
  void include(const void* data, std::size_t size) {
    if (seen_ && size != length_) {
      fail<usage_error>("a map needs views of one size, but {} has {} elements and {} has {}",
                        out_.name_at(data_), length_, out_.name_at(data), size);
    }
    seen_ = true;
    data_ = data;
    length_ = size;
  }

  const recording& out_;
  bool seen_ = false;
  const void* data_ = nullptr;
  std::size_t length_ = 0;
};

template <class F, class... Arguments>
struct map_definition {
  struct binder {
    template <class... Values>
    auto operator()(const Values&... values) const {
      static_assert((view<Values> || ...), "heddle: map needs at least one view");
      static_assert(loop_body<F, decltype(map_argument(values).at(0))...>,
                    "heddle: a map function takes parameters by value and one element per view, "
                    "by const reference or value where the access is a read");
      map_length length{out};
      (length.include(values), ...);
      using body =
          map_body<F, std::index_sequence_for<Values...>, decltype(map_argument(values))...>;
      return sized_body<body>{{{{map_argument(values)}...}, function}, length.get()};
    }

    recording& out;
    const F& function;
  };

  static auto bind(const void* closure, recording& out) {
    return detail::with_values(type_list<Arguments...>{}, out,
                               binder{out, *static_cast<const F*>(closure)});
  }

  template <class Compiler>
  static void record(void* closure, recording& out) {
    auto bound = bind(closure, out);
    add_loop<Compiler, 1>(out, bound.length, {}, std::move(bound.body));
  }
};

/// Applies several maps to each element. Those that are shorter than the loop sit out the rest.
template <class Indices, class... Bodies>
struct fused_body;

template <std::size_t... Index, class... Bodies>
struct fused_body<std::index_sequence<Index...>, Bodies...> {
  using body_tag = composite_body;
  static constexpr bool on_host = (Bodies::on_host && ...);
  static constexpr bool on_device = (Bodies::on_device && ...);
  static constexpr const char* label = "fused map";

  static bool same(const fused_body& left, const fused_body& right) {
    return ((left.lengths[Index] == right.lengths[Index] &&
             Bodies::same(item_at<Index>(left.bodies), item_at<Index>(right.bodies))) &&
            ...);
  }

  template <std::size_t Which>
  HEDDLE_HD void step(std::size_t i) const {
    if (i < lengths[Which]) item_at<Which>(bodies)(i);
  }

  HEDDLE_HD void operator()(std::size_t i) const {
    if (in_listed_order) {
      (step<Index>(i), ...);
      return;
    }
    for (const std::uint32_t which : order) ((which == Index ? step<Index>(i) : void()), ...);
  }

  /// On the host the maps take turns on a tile that stays in the first cache. Element by element,
  /// each would stall on the store before it, which was up to three times slower.
  void run_range(std::size_t first, std::size_t last) const {
    constexpr std::size_t tile = 64;
    const std::size_t common = in_listed_order ? std::min({last, lengths[Index]...}) : 0;
    for (; first + tile <= common; first += tile) {
      (item_at<Index>(bodies).template run_tile<tile>(first), ...);
    }
    for (; first < last; ++first) (*this)(first);
  }

  pack<Bodies...> bodies;
  std::size_t lengths[sizeof...(Index)];
  std::uint32_t order[sizeof...(Index)];
  bool in_listed_order;
};

template <class Compiler, class Indices, class... Definitions>
struct fusion_definition;

template <class Compiler, std::size_t... Index, class... Definitions>
struct fusion_definition<Compiler, std::index_sequence<Index...>, Definitions...> {
  template <class Definition>
  static auto bind(std::uint32_t task, recording& out) {
    out.seek(task);
    auto bound = Definition::bind(out.where().declared.tasks[task].closure, out);
    if (!out.where().host.is_enabled(task)) bound.length = 0;
    return bound;
  }

  template <class... Bodies>
  static void add(recording& out, std::span<const std::uint32_t> order,
                  sized_body<Bodies>... bound) {
    add_loop<Compiler, 1>(
        out, std::max({bound.length...}), {},
        fused_body<std::index_sequence<Index...>, Bodies...>{{{std::move(bound.body)}...},
                                                             {bound.length...},
                                                             {order[Index]...},
                                                             ((order[Index] == Index) && ...)});
  }

  static void record(const fusion_request& request, std::span<const std::uint32_t> order,
                     recording& out) {
    add(out, order, bind<Definitions>(request.members[Index], out)...);
  }
};

}  // namespace heddle::detail

namespace heddle {

/// The id of a `map` task. Its type says what the task does, which `builder::fuse` needs.
template <class Definition>
class map_task : public task_id {
public:
  explicit map_task(task_id id) noexcept : task_id{id} {}
};

}  // namespace heddle
