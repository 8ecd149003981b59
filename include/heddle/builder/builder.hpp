#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include <heddle/data/var.hpp>
#include <heddle/declare/declaration_writer.hpp>
#include <heddle/derive/graph.hpp>
#include <heddle/record/task_types.hpp>

namespace heddle {

struct loop_options {
  /// The loop ends after this many passes in one run, whatever the condition says.
  std::uint64_t max_iterations = UINT64_MAX;
};

/// Where `builder::include` put another graph's tasks.
class inclusion {
public:
  inclusion(const graph& included, task_id first) : included_{included}, first_{first} {}

  /// The including builder's id for a task of the included graph.
  [[nodiscard]] task_id operator[](task_id original) const {
    const std::uint32_t index = declarations_of(included_).index_of(original);
    return {builder_of(first_), detail::narrow_index(to_index(node_id{first_})) + index};
  }

private:
  graph included_;
  task_id first_;
};

/// Collects tasks. Any run of the graph gives the result of running them in declaration order.
class builder {
public:
  builder() : builder{"graph"} {}
  explicit builder(std::string_view name) : draft_{name} {}

  builder(builder&&) noexcept = default;
  builder& operator=(builder&&) noexcept = default;
  ~builder() = default;

  /// `task(name, accesses..., closure)`. The closure gets a `recorder&` and one value per access.
  /// It runs at an executable's first update, and again when a variable that it names has changed.
  /// Without a closure the task does nothing, and keeps order.
  template <class... Args>
  task_id task(const detail::label& name, Args&&... args) {
    if constexpr ((detail::task_access<Args> && ...)) {
      return draft_.add_task(name, detail::empty_task_type, [&] {
        (draft_.add_access(args), ...);
        return nullptr;
      });
    } else {
      return split<detail::task_kind::plain, void>(name, std::forward<Args>(args)...);
    }
  }

  /// `host(name, accesses..., function)`. The function gets the values, on the host, at each
  /// launch.
  template <class... Args>
  task_id host(const detail::label& name, Args&&... args) {
    return split<detail::task_kind::host, void>(name, std::forward<Args>(args)...);
  }

  /// `map(name, accesses..., function)`. The function gets each parameter by value and one element
  /// of each view by reference, for every index. On CUDA the reference may be to a copy, unless the
  /// access accumulates, so it leads to no other element. Returns a `map_task`.
  template <class... Args, class Compiler = this_compiler>
  auto map(const detail::label& name, Args&&... args) {
    return split<detail::task_kind::map, Compiler>(name, std::forward<Args>(args)...);
  }

  /// Asks that `map` tasks run as one loop. `graph::fusions` says whether they do.
  template <class... Definitions, class Compiler = this_compiler>
  void fuse(const map_task<Definitions>&... tasks) {
    static_assert(sizeof...(Definitions) >= 2, "heddle: fuse needs at least two map tasks");
    using fused = detail::fusion_definition<Compiler, std::index_sequence_for<Definitions...>,
                                            Definitions...>;
    draft_.add_fusion({tasks...}, {{}, &fused::record});
  }

  /// Adds a control edge, whichever task was declared first.
  void precede(task_id first, task_id second) { draft_.precede(first, second); }

  /// Lets two variables cover the same memory, and orders their tasks as if they were one.
  template <detail::view Left, detail::view Right>
  void may_alias(const var<Left>& left, const var<Right>& right) {
    draft_.may_alias(*state_of(left), *state_of(right));
  }

  /// Runs what `body(builder&)` declares if the one element that `condition` reads is not zero.
  template <detail::task_access Condition, class Body>
  task_id if_then(const detail::label& name, const Condition& condition, Body&& body) {
    return control<detail::task_kind::branch>(name, condition, {}, body);
  }

  template <detail::task_access Condition, class Then, class Else>
  task_id if_else(const detail::label& name, const Condition& condition, Then&& then_body,
                  Else&& else_body) {
    return control<detail::task_kind::branch>(name, condition, {}, then_body, else_body);
  }

  /// Runs the case whose position is the element's value, or none if it is out of range.
  template <detail::task_access Condition, class First, class... Cases>
  task_id switch_on(const detail::label& name, const Condition& selector, First&& first,
                    Cases&&... cases) {
    return control<detail::task_kind::select>(name, selector, {}, first, cases...);
  }

  /// Repeats the body for as long as the element is not zero, testing before each pass.
  template <detail::task_access Condition, class Body>
  task_id while_loop(const detail::label& name, const Condition& condition, Body&& body,
                     loop_options options = {}) {
    return control<detail::task_kind::loop>(name, condition, options, body);
  }

  /// Names the tasks that `body(builder&)` declares, for pictures. It orders nothing.
  template <class Body>
  void group(std::string_view name, Body&& body) {
    draft_.all_or_nothing([&] {
      draft_.open_group(name);
      declare(body);
      draft_.close_region();
    });
  }

  /// Declares all the tasks of another graph here, as a group with that graph's name.
  inclusion include(const graph& other) {
    const task_id first{draft_.declared().serial, draft_.declared().task_count()};
    group(other.name(), [&](builder& /*self*/) { draft_.append(declarations_of(other)); });
    return {other, first};
  }

  /// Scratch memory that each executable owns. It holds nothing at the start of a launch, or of
  /// the body that declares it, and may share memory with temporaries that are ordered against it.
  template <class T>
  [[nodiscard]] heddle::temporary<T> temporary(std::string_view name, std::size_t count) {
    return add_temporary<T>(name, nullptr, count, nullptr);
  }

  template <class T, std::integral Count>
  [[nodiscard]] heddle::temporary<T> temporary(std::string_view name, const var<Count>& count) {
    return add_temporary<T>(name, state_of(count).get(), 0, [](const void* value) {
      return static_cast<std::size_t>(*static_cast<const Count*>(value));
    });
  }

  /// Derives the edges. Throws `cycle_error`. The builder stays usable; the graph never changes.
  [[nodiscard]] graph build() const { return graph{draft_.share()}; }

  friend const detail::draft& draft_of(const builder& self) noexcept { return self.draft_; }

private:
  template <detail::task_kind Kind, class Compiler, class... Args>
  auto split(const detail::label& name, Args&&... args) {
    constexpr std::size_t accesses = (std::size_t{0} + ... + (detail::task_access<Args> ? 1 : 0));
    constexpr bool well_formed = accesses + 1 == sizeof...(Args);
    static_assert(well_formed,
                  "heddle: after the name come accesses such as x.read(), then one closure");
    if constexpr (well_formed) {
      return pick<Kind, Compiler>(name, std::forward_as_tuple(std::forward<Args>(args)...),
                                  std::make_index_sequence<accesses>{});
    } else {
      return task_id{};
    }
  }

  template <detail::task_kind Kind, class Compiler, class Tuple, std::size_t... Index>
  auto pick(const detail::label& name, Tuple args, std::index_sequence<Index...> /*accesses*/) {
    using last = std::tuple_element_t<sizeof...(Index), Tuple>;
    static_assert(!detail::task_access<last>, "heddle: the closure comes after the accesses");
    return add<Kind, Compiler>(name, static_cast<last>(std::get<sizeof...(Index)>(args)),
                               std::get<Index>(args)...);
  }

  template <detail::task_kind Kind, class Compiler, class Closure, class... Accesses>
  auto add(const detail::label& name, Closure&& closure, const Accesses&... accesses) {
    using stored = std::decay_t<Closure>;
    const auto as = [&](const detail::task_type& type) {
      return draft_.add_task(name, type, [&] {
        (draft_.add_access(accesses), ...);
        return draft_.closures().keep(std::forward<Closure>(closure));
      });
    };
    if constexpr (Kind == detail::task_kind::map) {
      using definition = detail::map_definition<stored, detail::argument<Accesses>...>;
      return map_task<definition>{as(detail::map_task_type<definition, Compiler>)};
    } else {
      using leading = std::conditional_t<Kind == detail::task_kind::host, detail::type_list<>,
                                         detail::type_list<recorder&>>;
      if constexpr (!detail::check_closure<stored, leading, detail::argument<Accesses>...>()) {
        return task_id{};
      } else if constexpr (Kind == detail::task_kind::host) {
        return as(detail::host_task<stored, detail::argument<Accesses>...>::type);
      } else {
        return as(detail::plain_task<stored, detail::argument<Accesses>...>::type);
      }
    }
  }

  template <class Body>
  void declare(Body& body) {
    static_assert(std::is_invocable_v<Body&, builder&>, "heddle: a body must take a builder&");
    static_cast<void>(body(*this));
  }

  template <detail::task_kind Kind, class Condition, class... Bodies>
  task_id control(const detail::label& name, const Condition& condition, loop_options options,
                  Bodies&... bodies) {
    static_assert(detail::condition_argument<detail::argument<Condition>>,
                  "heddle: a condition is a read() of a view of one bool, integer or enum");
    task_id id;
    draft_.all_or_nothing([&] {
      id = draft_.add_task(name, detail::control_task_type<Kind, detail::argument<Condition>>, [&] {
        draft_.add_access(condition);
        return nullptr;
      });
      const std::size_t index = draft_.add_control(options.max_iterations);
      ((draft_.open_body(index), declare(bodies), draft_.close_body(index)), ...);
    });
    return id;
  }

  template <class T>
  heddle::temporary<T> add_temporary(std::string_view name, detail::var_state* size,
                                     std::size_t count, std::size_t (*read_size)(const void*)) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T> &&
                      alignof(T) <= detail::allocation_alignment,
                  "heddle: a temporary holds trivially copyable elements");
    auto state = std::make_shared<detail::var_state>(name, detail::var_kind::temporary,
                                                     &detail::value_type_of<std::span<T>>);
    draft_.add_temporary(state, size,
                         {.slot = 0,
                          .scope = 0,
                          .size_slot = 0,
                          .count = count,
                          .element_size = sizeof(T),
                          .is_integer = std::is_integral_v<T> || std::is_enum_v<T>,
                          .read_size = read_size,
                          .make_view = [](void* room, void* data, std::size_t elements) {
                            ::new (room) std::span<T>{static_cast<T*>(data), elements};
                          }});
    return {detail::adopt_state{}, std::move(state)};
  }

  detail::draft draft_;
};

}  // namespace heddle
