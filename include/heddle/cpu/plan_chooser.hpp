#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include <heddle/cpu/spin.hpp>

namespace heddle::detail {

enum class plan_kind : std::uint8_t { fine, levels, serial };

/// Picks the plan for each launch from the wall times of earlier ones. While tasks are short it
/// tries the other plans now and then, ever more rarely, and at once when the times change.
class plan_chooser {
public:
  plan_chooser() = default;
  plan_chooser(std::uint32_t nodes, std::uint32_t threads, bool has_levels) noexcept
      : nodes_{nodes}, threads_{threads}, has_levels_{has_levels} {}

  [[nodiscard]] plan_kind next() const noexcept { return trials_left_ != 0 ? challenger_ : best_; }

  /// A batched launch that takes longer has met tasks that are no longer short.
  [[nodiscard]] nanoseconds allowance() const noexcept { return 2 * last_ + 20 * nodes_ + 20'000; }

  void report(nanoseconds wall, bool overran) noexcept {
    if (trials_left_ != 0) return report_trial(wall, overran);
    recent_ = overran ? wall : std::min(wall, last_);
    last_ = wall;
    if (per_task(recent_) > long_task) {
      best_ = plan_kind::fine;
      settled_ = recent_;
      return;
    }
    if (recent_ > 2 * settled_ || 2 * recent_ < settled_) {
      pause_ = first_pause;
      launches_to_go_ = 0;
    }
    if (launches_to_go_-- != 0) return;
    launches_to_go_ = pause_;
    pause_ = std::min(2 * pause_, longest_pause);
    untried_ = 7U & ~bit(best_);
    begin_trial();
  }

private:
  static constexpr nanoseconds long_task = 4000;
  static constexpr std::uint32_t first_pause = 32;
  static constexpr std::uint32_t longest_pause = 1024;

  static unsigned bit(plan_kind kind) noexcept { return 1U << static_cast<unsigned>(kind); }

  [[nodiscard]] nanoseconds per_task(nanoseconds wall) const noexcept {
    return wall / nodes_ * threads_;
  }

  [[nodiscard]] bool promising(plan_kind kind) const noexcept {
    if (kind == plan_kind::fine) return per_task(recent_) > 300;
    if (kind == plan_kind::levels) return has_levels_ && recent_ > 2000;
    return !has_levels_ || recent_ / nodes_ < 500;
  }

  void begin_trial() noexcept {
    settled_ = recent_;
    for (const plan_kind kind : {plan_kind::levels, plan_kind::serial, plan_kind::fine}) {
      const bool wanted = (untried_ & bit(kind)) != 0 && promising(kind);
      untried_ &= ~bit(kind);
      if (!wanted) continue;
      challenger_ = kind;
      trials_left_ = 2;  // the first may have to wake threads and fill caches
      trial_wall_ = std::numeric_limits<nanoseconds>::max();
      return;
    }
  }

  void report_trial(nanoseconds wall, bool overran) noexcept {
    if (!overran) trial_wall_ = std::min(trial_wall_, wall);
    trials_left_ = overran ? 0 : trials_left_ - 1;
    if (trials_left_ != 0) return;
    if (trial_wall_ < recent_ - recent_ / 32) {
      best_ = challenger_;
      recent_ = last_ = trial_wall_;
    }
    begin_trial();
  }

  nanoseconds nodes_ = 1;
  nanoseconds threads_ = 1;
  bool has_levels_ = false;
  plan_kind best_ = plan_kind::fine;
  plan_kind challenger_ = plan_kind::fine;
  unsigned untried_ = 0;
  std::uint32_t trials_left_ = 0;
  std::uint32_t launches_to_go_ = 0;
  std::uint32_t pause_ = first_pause;
  nanoseconds last_ = std::numeric_limits<nanoseconds>::max() / 4;
  nanoseconds recent_ = 0;   // the lower of the best plan's last two times
  nanoseconds settled_ = 0;  // that, when the plans were last compared
  nanoseconds trial_wall_ = 0;
};

}  // namespace heddle::detail
