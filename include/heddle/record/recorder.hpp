#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <type_traits>
#include <utility>

#include <heddle/data/backend.hpp>
#include <heddle/record/basic_operations.hpp>
#include <heddle/record/map_body.hpp>
#include <heddle/record/recording.hpp>

namespace heddle {
namespace detail {

/// Defined in <heddle/reduce.hpp> for nvcc; for the host compiler it is always there.
template <class Compiler>
struct include_heddle_reduce_hpp_to_use_reductions;

inline std::uint64_t checked_product(std::initializer_list<std::size_t> extents) {
  std::int64_t product = 1;
  bool overflow = false;
  bool empty = false;
  for (const std::size_t extent : extents) {
    const auto factor = static_cast<std::int64_t>(extent);
    if (factor < 0) fail<usage_error>("a loop has the negative count {}", factor);
    overflow = overflow || (factor != 0 && product > INT64_MAX / factor);
    if (!overflow) product *= factor;
    empty = empty || factor == 0;
  }
  if (empty) return 0;
  if (overflow) fail<usage_error>("a loop has more than 2^63 iterations");
  return static_cast<std::uint64_t>(product);
}

template <class Compiler, int Rank, class Body>
void add_loop(recording& out, std::uint64_t count, loop_shape<Rank> shape, Body body) {
  using payload = loop_payload<Body, Rank>;
  clear_padding<Compiler>(
      out.add<payload>(loop_type<Body, Rank, Compiler>, count, std::move(body), shape).body);
}

template <class Compiler, class F>
void add_host_call(recording& out, F function) {
  const host_origin origin{&out.where().host, out.task()};
  clear_padding<Compiler>(
      out.add<host_payload<F>>(host_type<F>, 1, origin, std::move(function)).function);
}

HEDDLE_NOINLINE inline void add_copy(recording& out, memory_range to, memory_range from,
                                     std::size_t element_size) {
  if (to.bytes != from.bytes) {
    fail<usage_error>("cannot copy {} elements of {} to {} elements of {}: the sizes differ",
                      from.bytes / element_size, out.name_at(from.data), to.bytes / element_size,
                      out.name_at(to.data));
  }
  const auto target = reinterpret_cast<std::uintptr_t>(to.data);
  const auto source = reinterpret_cast<std::uintptr_t>(from.data);
  if (target != source && target < source + to.bytes && source < target + to.bytes) {
    fail<usage_error>("cannot copy between overlapping parts of {}", out.name_at(to.data));
  }
  out.add<copy_payload>(copy_type, target == source ? 0 : to.bytes, const_cast<void*>(to.data),
                        from.data);
}

/// A device lambda's signature cannot be examined in host code.
template <class Body, class... Indices>
concept loop_body = !runs_on_host<Body>() || composite<Body> || is_dual_lambda<Body> ||
                    std::is_invocable_v<const Body&, Indices...>;

}  // namespace detail

/// Collects a task's operations, which run one after another at every launch. Bodies and functions
/// are copied and run later, so they must capture by value.
class recorder {
public:
  explicit recorder(detail::recording& out) noexcept : out_{out} {}
  recorder(const recorder&) = delete;
  recorder& operator=(const recorder&) = delete;
  ~recorder() = default;

  [[nodiscard]] backend target() const noexcept { return backend{out_.where().table}; }

  /// Calls `body(i)` for each `i` below `count`, in any order and in parallel.
  template <class Body, class Compiler = this_compiler>
  void for_each(std::size_t count, Body body) {
    static_assert(detail::loop_body<Body, std::size_t>,
                  "heddle: a for_each body must be const-callable with one index per dimension");
    detail::add_loop<Compiler, 1>(out_, detail::checked_product({count}), {}, std::move(body));
  }

  /// Calls `body(row, column)`. The last index varies fastest.
  template <class Body, class Compiler = this_compiler>
  void for_each(std::size_t rows, std::size_t columns, Body body) {
    static_assert(detail::loop_body<Body, std::size_t, std::size_t>,
                  "heddle: a for_each body must be const-callable with one index per dimension");
    detail::add_loop<Compiler, 2>(out_, detail::checked_product({rows, columns}), {{columns}},
                                  std::move(body));
  }

  /// Calls `body(plane, row, column)`.
  template <class Body, class Compiler = this_compiler>
  void for_each(std::size_t planes, std::size_t rows, std::size_t columns, Body body) {
    static_assert(detail::loop_body<Body, std::size_t, std::size_t, std::size_t>,
                  "heddle: a for_each body must be const-callable with one index per dimension");
    detail::add_loop<Compiler, 3>(out_, detail::checked_product({planes, rows, columns}),
                                  {{rows, columns}}, std::move(body));
  }

  template <detail::contiguous View, class Compiler = this_compiler>
  void fill(View&& to, const std::remove_const_t<detail::element_of<View>>& value) {
    using element = std::remove_pointer_t<decltype(to.data())>;
    static_assert(!std::is_const_v<element>, "heddle: fill writes through a read access");
    static_assert(std::is_trivially_copyable_v<element>,
                  "heddle: fill needs a trivially copyable element type");
    if constexpr (sizeof(element) <= 4 && sizeof(element) == alignof(element)) {
      std::uint32_t pattern = 0;
      std::memcpy(&pattern, std::addressof(value), sizeof(element));
      out_.add<detail::fill_payload>(detail::fill_type, to.size(), to.data(), pattern,
                                     std::uint32_t{sizeof(element)});
    } else {
      for_each<detail::fill_body<element>, Compiler>(to.size(), {to.data(), value});
    }
  }

  /// The destination comes first. The sizes must be equal, and the two may not partly overlap.
  template <detail::contiguous To, detail::contiguous From>
  void copy(To&& to, const From& from) {
    using element = std::remove_pointer_t<decltype(to.data())>;
    static_assert(!std::is_const_v<element>,
                  "heddle: copy writes through a read access; its destination comes first");
    static_assert(std::is_same_v<const element, const detail::element_of<From>> &&
                      std::is_trivially_copyable_v<element>,
                  "heddle: copy needs two views of one trivially copyable element type");
    detail::add_copy(out_, {to.data(), to.size() * sizeof(element)},
                     {from.data(), from.size() * sizeof(element)}, sizeof(element));
  }

  /// Calls `function()` on the host. On the CUDA backend it may not call CUDA.
  template <class F, class Compiler = this_compiler>
  void host(F function) {
    static_assert(std::is_invocable_v<F&>, "heddle: a recorded host function takes no arguments");
    detail::add_host_call<Compiler>(out_, std::move(function));
  }

  /// Writes `init` combined with every element of `from` to the one element of `to`. `combine` must
  /// be associative and commutative. Under nvcc this needs <heddle/reduce.hpp>.
  template <detail::contiguous To, detail::contiguous From, class Combine,
            class Compiler = this_compiler>
  void reduce(const To& to, const From& from, detail::element_of<To> init, Combine combine) {
    detail::include_heddle_reduce_hpp_to_use_reductions<Compiler>::of_elements(out_, to, from, init,
                                                                               std::move(combine));
  }

  /// The same over the values `term(i)`, for each `i` below `count`.
  template <detail::contiguous To, class Combine, class Term, class Compiler = this_compiler>
  void transform_reduce(const To& to, std::size_t count, detail::element_of<To> init,
                        Combine combine, Term term) {
    detail::include_heddle_reduce_hpp_to_use_reductions<Compiler>::of_terms(
        out_, to, detail::checked_product({count}), init, std::move(combine), std::move(term));
  }

  friend detail::recording& recording_of(recorder& self) noexcept { return self.out_; }

private:
  detail::recording& out_;
};

}  // namespace heddle
