#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include <heddle/record/arguments.hpp>
#include <heddle/record/map_body.hpp>
#include <heddle/record/recorder.hpp>

// Element-wise tasks, and their fusion into one loop.

namespace heddle::detail {

template <bool Accumulates, class Value>
auto map_argument(const Value& value) {
  if constexpr (view<Value> && contiguous<Value>) {
    return element_argument<element_of<Value>, Accumulates>{value.data()};
  } else {
    static_assert(!view<Value>, "heddle: map works on contiguous 1-D views and parameters");
    return parameter_argument<Value>{value};
  }
}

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
  /// Whether the access that gives value number `position` accumulates. Tokens give no value.
  static constexpr bool accumulates_at(std::size_t position) {
    std::size_t values = 0;
    return ((Arguments::has_value && values++ == position && Arguments::accumulates) || ...);
  }

  struct binder {
    template <class... Values>
    auto operator()(const Values&... values) const {
      static_assert((view<Values> || ...), "heddle: map needs at least one view");
      static_assert(loop_body<F, decltype(map_argument<false>(values).at(0))...>,
                    "heddle: a map function takes parameters by value and one element per view, "
                    "by const reference or value where the access is a read");
      return make_body(std::index_sequence_for<Values...>{}, values...);
    }

    template <std::size_t... Index, class... Values>
    auto make_body(std::index_sequence<Index...> positions, const Values&... values) const {
      map_length length{out};
      (length.include(values), ...);
      using body = map_body<F, decltype(positions),
                            decltype(map_argument<accumulates_at(Index)>(values))...>;
      return sized_body<body>{{{{map_argument<accumulates_at(Index)>(values)}...}, function},
                              length.get()};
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
