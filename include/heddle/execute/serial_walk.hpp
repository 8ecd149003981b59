#pragma once

#include <cstdint>

#include <heddle/declare/declarations.hpp>
#include <heddle/derive/schedule.hpp>

namespace heddle::detail {

/// Goes through a schedule one task at a time, and follows its control flow.
class serial_walk {
public:
  class visitor {
  public:
    virtual void run(std::uint32_t task) = 0;
    /// The present value of a control-flow task's condition.
    virtual std::uint64_t read(std::uint32_t task) = 0;
    virtual bool is_on(std::uint32_t task) = 0;

  protected:
    ~visitor() = default;
  };

  /// Runs one place and all that is inside it.
  HEDDLE_NOINLINE void run(const declarations& declared, const schedule& plan, std::uint32_t place,
                           visitor& tasks) {
    frames_.clear();
    for (frame top{{place, place + 1}, no_index, 0};;) {
      if (top.places.from != top.places.to) {
        const std::uint32_t node = plan.node_at[top.places.from++];
        if (node >= declared.task_count() || !tasks.is_on(node)) continue;
        if (declared.is_control(node)) {
          frames_.push_back(std::exchange(top, {{0, 0}, node, 0}));
        } else {
          tasks.run(node);
        }
        continue;
      }
      if (top.owner == no_index) return;
      const control_record& control = declared.control_of(top.owner);
      if (top.passes == 0 || control.kind == task_kind::loop) {
        const std::uint32_t scope = control.choose(tasks.read(top.owner), top.passes++);
        if (scope != no_index) top.places = plan.places_in(scope);
        if (top.places.from != top.places.to) continue;
      }
      top = frames_.back();
      frames_.pop_back();
    }
  }

private:
  struct frame {
    link places;  // that are still to run
    std::uint32_t owner;
    std::uint64_t passes;
  };

  flat_vector<frame> frames_;
};

}  // namespace heddle::detail
