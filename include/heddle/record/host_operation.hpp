#pragma once

// The operation that calls a function on the host.

#include <cstdint>
#include <type_traits>
#include <utility>

#include <heddle/record/body.hpp>
#include <heddle/record/operation.hpp>
#include <heddle/record/recording.hpp>

namespace heddle::detail {

/// Who recorded a host operation. Every host payload starts with it, so that a callback which gets
/// nothing but the operation can report an exception to the right executable, by task name.
struct host_origin {
  recording_backend* backend;
  task_index task;
};

template <class F>
struct host_payload {
  host_origin origin;
  F function;

  static bool same_payload(const host_payload& left, const host_payload& right) {
    // A function that changes its own state may be doing so in a launch right now.
    return std::is_invocable_v<const F&> && same_value(left.function, right.function);
  }

  static void run(const operation& op, std::uint64_t /*first*/, std::uint64_t /*last*/) {
    static_cast<void>(op.as<host_payload>().function());
  }
};

template <class F>
inline constexpr operation_type host_type =
    describe_host_operation<host_payload<F>>(operation_kind::host, "host");

/// Gives the operation's copy of the function.
template <class F>
F& add_host_call(recording& out, F function) {
  const host_origin origin{&out.backend(), out.task()};
  return out.add<host_payload<F>>(host_type<F>, 1, origin, std::move(function)).function;
}

}  // namespace heddle::detail
