#include "runtime.hpp"

#include <algorithm>

#include "driver.hpp"

namespace sim::detail {
namespace {

constexpr std::size_t max_violations = 1000;

std::string_view without_version_suffix(std::string_view name) {
  return name.substr(0, name.find("_v"));
}

cudaError_t count_call(std::string_view name) {
  runtime& rt = state();
  ++rt.calls[name];
  if (rt.logging) {
    rt.log.emplace_back(name);
  }
  planned_failure& failure = rt.failure;
  if (failure.countdown == 0 || (!failure.name.empty() && failure.name != name) ||
      --failure.countdown != 0) {
    return cudaSuccess;
  }
  failure.fired = true;
  return failure.code;
}

refusal attempt(action body) {
  try {
    body();
    return {cudaSuccess, ""};
  } catch (const refusal& refused) {
    return refused;
  }
}

bool needs_context(std::string_view name) {
  static constexpr std::array<std::string_view, 7> without{
      "cudaGetDevice",          "cudaSetDevice",        "cudaGetDeviceCount",
      "cudaDeviceGetAttribute", "cudaDriverGetVersion", "cudaRuntimeGetVersion",
      "cudaDeviceCanAccessPeer"};
  return std::ranges::find(without, name) == without.end();
}

cudaError_t run_call(std::string_view name, action body, action on_failure) {
  if (this_thread().running != running_code::program) {
    violate(std::string{name} + " was called from a host function or kernel");
    return cudaErrorNotPermitted;
  }

  refusal outcome{count_call(name), "the failure was injected"};
  if (startup_error() != cudaSuccess) {
    outcome = {startup_error(), "there is no driver or no device"};
  } else if (outcome.code != cudaSuccess) {
    attempt(on_failure);
  } else {
    outcome = attempt(body);
  }
  if (outcome.code != cudaSuccess) {
    state().last_refusal = std::string{name} + ": " + outcome.reason;
  }
  return outcome.code;
}

}  // namespace

// Never destroyed: static constructors and destructors may make CUDA calls.
runtime& state() {
  static runtime* const instance = [] {
    const inside_scope scope;
    return new runtime;
  }();
  return *instance;
}

thread_state& this_thread() {
  thread_local thread_state mine;
  if (mine.epoch != state().epoch) {
    mine = {.epoch = state().epoch};
  }
  return mine;
}

locked_scope::~locked_scope() {
  if (this_thread().running != running_code::kernel) {
    state().memory.allow_access({});
  }
}

void refuse(cudaError_t code, const char* reason) { throw refusal{code, reason}; }

void refuse_undefined(cudaError_t code, const char* reason) {
  violate(reason);
  refuse(code, reason);
}

void violate(std::string what) {
  if (state().violations.size() < max_violations) {
    state().violations.push_back(std::move(what));
  }
}

cudaError_t startup_error() {
  if (state().settings.driver_version == 0) {
    return cudaErrorInsufficientDriver;
  }
  return state().settings.device_count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t api(const char* name, action body, action on_failure) {
  const locked_scope lock;
  const std::string_view plain_name = without_version_suffix(name);
  const cudaError_t code = run_call(
      plain_name,
      [&] {
        if (!needs_context(plain_name)) {
          body();
          return;
        }
        bind_context(this_thread().device);
        state().kernel_fault == cudaSuccess ? body() : on_failure();
        require(state().kernel_fault == cudaSuccess, "a kernel has faulted", state().kernel_fault);
      },
      on_failure);
  if (code != cudaSuccess) {
    this_thread().last_error = code;
  }
  return code;
}

cudaError_t api(const char* name, action body) {
  return api(name, body, [] {});
}

cudaError_t unstoppable_api(const char* name, action body) { return api(name, body, body); }

CUresult driver_api(const char* name, action body) {
  const locked_scope lock;
  return static_cast<CUresult>(run_call(name, body, [] {}));
}

CUresult unstoppable_driver_api(const char* name, action body) {
  const locked_scope lock;
  return static_cast<CUresult>(run_call(name, body, body));
}

void run_user_code(running_code kind, launch* within, action code) {
  thread_state& mine = this_thread();
  const thread_state before = mine;
  if (kind != running_code::kernel) {
    state().memory.allow_access({});
  }
  mine.running = kind;
  mine.within = within;
  inside = false;
  state().mutex.unlock();
  bool threw = false;
  try {
    code();
  } catch (...) {
    threw = true;
  }
  state().mutex.lock();
  inside = true;
  mine = before;
  if (threw) {
    violate("an exception left a host function or kernel");
  }
}

}  // namespace sim::detail
