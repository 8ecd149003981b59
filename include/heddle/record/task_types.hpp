#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <heddle/record/arguments.hpp>
#include <heddle/record/map.hpp>
#include <heddle/record/recorder.hpp>

// For each kind of task, the function that records it.

namespace heddle::detail {

inline constexpr task_type empty_task_type{task_kind::plain, [](void*, recording&) {}};

template <class F, class... Arguments>
struct plain_task {
  struct caller {
    template <class... Values>
    void operator()(const Values&... values) const {
      recorder front{out};
      static_cast<void>(closure(front, values...));
    }
    recording& out;
    F& closure;
  };

  static void record(void* closure, recording& out) {
    detail::with_values(type_list<Arguments...>{}, out, caller{out, *static_cast<F*>(closure)});
  }

  static constexpr task_type type{task_kind::plain, &record};
};

/// The graph's own function, with the values of one recording.
template <class F, class Indices, class... Values>
struct host_call;

template <class F, std::size_t... Index, class... Values>
struct host_call<F, std::index_sequence<Index...>, Values...> {
  using body_tag = composite_body;
  static bool same([[maybe_unused]] const host_call& left,
                   [[maybe_unused]] const host_call& right) {
    return (same_value(item_at<Index>(left.values), item_at<Index>(right.values)) && ...);
  }

  void operator()() const { static_cast<void>((*function)(item_at<Index>(values)...)); }

  F* function;
  pack<Values...> values;
};

template <class F, class... Arguments>
struct host_task {
  struct caller {
    template <class... Values>
    void operator()(const Values&... values) const {
      using call = host_call<F, std::index_sequence_for<Values...>, Values...>;
      out.add<host_payload<call>>(host_type<call>, 1, host_origin{&out.where().host, out.task()},
                                  call{function, {{values}...}});
    }
    recording& out;
    F* function;
  };

  static void record(void* closure, recording& out) {
    detail::with_values(type_list<Arguments...>{}, out, caller{out, static_cast<F*>(closure)});
  }

  static constexpr task_type type{task_kind::host, &record};
};

template <class Definition, class Compiler>
inline constexpr task_type map_task_type{task_kind::map, &Definition::template record<Compiler>};

template <class Argument>
concept condition_argument = contiguous<fetched<Argument>> && view<fetched<Argument>> &&
                             std::is_const_v<element_of<fetched<Argument>>> &&
                             (std::is_integral_v<element_of<fetched<Argument>>> ||
                              std::is_enum_v<element_of<fetched<Argument>>>);

template <class Argument>
void record_condition(void* /*closure*/, recording& out) {
  const auto flag = Argument::fetch(out);
  using element = element_of<fetched<Argument>>;
  if (flag.size() != 1) {
    fail<usage_error>("a condition needs one element, but {} has {}", out.name_at(flag.data()),
                      flag.size());
  }
  out.add<condition_payload>(condition_type, 1, flag.data(), std::uint32_t{sizeof(element)},
                             std::is_signed_v<element>);
}

template <task_kind Kind, class Argument>
inline constexpr task_type control_task_type{Kind, &record_condition<Argument>};

}  // namespace heddle::detail
