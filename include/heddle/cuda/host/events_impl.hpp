#pragma once

#include <heddle/cuda/events.hpp>
#include <heddle/cuda/node_params.hpp>
#include <heddle/detail/format.hpp>
#include <heddle/error.hpp>

namespace heddle {
namespace detail {

struct event_payload {
  cudaEvent_t event;

  static bool same_payload(const event_payload& left, const event_payload& right) {
    return left.event == right.event;
  }

  static void describe(const operation& op, device_info& /*device*/, node_params& out) {
    out.event = op.as<event_payload>().event;
  }
};

inline constexpr device_operation record_on_device{node_form::record, &event_payload::describe};
inline constexpr device_operation wait_on_device{node_form::wait, &event_payload::describe};
inline constexpr operation_type record_type = describe_device_operation<event_payload>(
    operation_kind::native, "event record", record_on_device);
inline constexpr operation_type wait_type =
    describe_device_operation<event_payload>(operation_kind::native, "event wait", wait_on_device);

inline void add_event(recorder& r, const operation_type& type, cudaEvent_t event) {
  if (event == nullptr) fail<usage_error>("its {} has a null event", type.label);
  recording_of(r).add<event_payload>(type, 1, event);
}

}  // namespace detail

HEDDLE_ENTRY void record_event(recorder& r, cudaEvent_t event) {
  detail::add_event(r, detail::record_type, event);
}

HEDDLE_ENTRY void wait_event(recorder& r, cudaEvent_t event) {
  detail::add_event(r, detail::wait_type, event);
}

}  // namespace heddle
