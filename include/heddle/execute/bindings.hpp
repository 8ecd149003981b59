#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include <heddle/derive/program.hpp>
#include <heddle/detail/array_view.hpp>
#include <heddle/execute/binding_checks.hpp>
#include <heddle/execute/variable_values.hpp>
#include <heddle/sync/memory_claims.hpp>

namespace heddle::detail {

/// Keeps one executable's values, and its claims on their memory, in step with the variables. Both
/// change under one hold of the registry's lock, so that a `swap` is seen whole or not at all.
class bindings {
public:
  HEDDLE_COLD bindings(const program& built, operation_pool& pool, processor runs_on,
                       std::shared_ptr<timeline> progress)
      : built_{built},
        values_{built, pool, self_},
        claims_{self_, built.declared.variables.size()},
        checks_{built, values_, claims_, runs_on} {
    self_.progress = std::move(progress);
    const std::lock_guard lock{the_registry().mutex};
    values_.subscribe();
  }

  bindings(const bindings&) = delete;
  bindings& operator=(const bindings&) = delete;
  ~bindings() { detach(); }

  /// Keeps the values, but stops following the variables and gives up the claims.
  HEDDLE_COLD HEDDLE_NOINLINE void detach() noexcept {
    const std::lock_guard lock{the_registry().mutex};
    values_.unsubscribe();
    claims_.withdraw_all();
  }

  [[nodiscard]] bool any_changed() const noexcept {
    return self_.any_changed.load(std::memory_order_acquire);
  }

  /// Takes the values that have changed, and says which. If it throws, they stay changed.
  HEDDLE_NOINLINE array_view<const variable_index> refresh() {
    const std::lock_guard lock{the_registry().mutex};
    for (const variable_index variable : self_.changed_variables) {
      values_.copy_value(variable);
      const claim& held = claims_[variable];
      const bool is_claimed = held.owner != nullptr;
      if (is_claimed && values_.state_of(variable).extent() != held.range) claims_.close(variable);
    }
    // Only now, or two views that were swapped would seem to overlap.
    for (const variable_index variable : self_.changed_variables) claim_memory(variable);
    return values_.take_changed();
  }

  /// Throws `usage_error` if the values cannot be used together.
  void check() { checks_.run(); }

  /// Forgets the claims on earlier values whose launches are known to be over.
  void drop_finished_claims() noexcept {
    if (!claims_.has_closed()) return;
    const std::lock_guard lock{the_registry().mutex};
    claims_.drop_finished();
  }

  [[nodiscard]] variable_values& values() noexcept { return values_; }
  [[nodiscard]] const variable_values& values() const noexcept { return values_; }
  [[nodiscard]] subscriber& as_subscriber() noexcept { return self_; }
  [[nodiscard]] const std::shared_ptr<timeline>& progress() const noexcept {
    return self_.progress;
  }

  /// The addresses that the variable's value claims. Empty for a parameter or a temporary.
  [[nodiscard]] address_range claimed_by(variable_index variable) const noexcept {
    const claim& held = claims_[variable];
    return held.owner != nullptr ? held.range : address_range{};
  }

  /// Whether one of the variables covers the address now. It takes the registry's lock.
  [[nodiscard]] HEDDLE_NOINLINE bool covers(const void* address) const {
    const std::lock_guard lock{the_registry().mutex};
    return claims_.covers(address);
  }

private:
  void claim_memory(variable_index variable) {
    const var_state& source = values_.state_of(variable);
    const bool is_located = source.kind == var_kind::view && source.type->memory != nullptr;
    const memory_range memory = is_located ? values_.memory_of(variable) : memory_range{};
    const address_range range = is_located ? addresses_of(memory) : source.extent();
    if (range.empty()) return;
    const bool exact = is_located && memory.exact;
    checks_.reserve_one();
    // Over the same range as before, only a change of `exact` can make an overlap count.
    const bool may_overlap = claims_[variable].owner == nullptr
                                 ? claims_.open(variable, range, built_.is_written(variable))
                                 : claims_[variable].exact != exact;
    claims_.set_exact(variable, exact);
    checks_.note(variable, may_overlap);
  }

  const program& built_;
  subscriber self_;
  variable_values values_;
  memory_claims claims_;
  binding_checks checks_;
};

}  // namespace heddle::detail
