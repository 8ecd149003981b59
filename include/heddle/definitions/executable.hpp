#pragma once

#include <heddle/cpu/engine.hpp>
#include <heddle/execute/engine.hpp>
#include <heddle/execute/executable.hpp>

namespace heddle {

HEDDLE_ENTRY executable::~executable() {
  if (engine_ != nullptr) engine_->destroy();
}

HEDDLE_ENTRY void executable::launch() { engine_of(*this).launch(detail::caller::goes_on); }

HEDDLE_ENTRY void executable::wait() { engine_of(*this).wait(); }

HEDDLE_ENTRY bool executable::done() const { return engine_of(*this).done(); }

HEDDLE_ENTRY void executable::run() {
  engine_of(*this).launch(detail::caller::waits);
  wait();
}

HEDDLE_ENTRY update_report executable::update() {
  engine_of(*this).update();
  return last_update();
}

HEDDLE_ENTRY update_report executable::last_update() const { return engine_of(*this).report(); }

HEDDLE_ENTRY void executable::enable(task_id task, bool on) { engine_of(*this).enable(task, on); }

HEDDLE_ENTRY backend executable::target() const { return backend{engine_of(*this).table()}; }

HEDDLE_ENTRY temporary_usage executable::temporaries() const { return engine_of(*this).usage(); }

HEDDLE_ENTRY backend cpu_backend() noexcept { return backend{detail::cpu_table}; }

}  // namespace heddle
