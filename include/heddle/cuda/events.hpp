#pragma once

// Operations that meet work outside heddle in mid-graph. Call them in a task's closure, on its
// thread; neither waits. The caller keeps the event alive while launches use it.
//
// Both throw `usage_error` for a null event. The update throws it too if the task is on the CPU
// backend, in a control-flow body, or in a graph for device launch.

#include <heddle/cuda/runtime.hpp>
#include <heddle/record/recorder.hpp>

namespace heddle {

/// Each launch records the event at this point of the task. Throws `usage_error` if it is null.
void record_event(recorder& r, cudaEvent_t event);

/// The task's later operations wait for the event's latest record before the launch. Throws
/// `usage_error` if it is null.
void wait_event(recorder& r, cudaEvent_t event);

}  // namespace heddle
