#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <heddle/data/access.hpp>
#include <heddle/data/uses.hpp>
#include <heddle/data/var_state.hpp>

namespace heddle {
namespace detail {

template <class T>
struct typed_state : var_state {
  explicit typed_state(std::string_view var_name)
      : var_state{var_name, view<T> ? var_kind::view : var_kind::parameter, &value_type_of<T>} {}

  /// Moves the value out. With `put`, it needs no assignment from `T`.
  std::optional<T> take() {
    std::optional<T> old{std::move(storage)};
    storage.reset();
    value = nullptr;
    return old;
  }

  void put(T&& fresh) { value = std::addressof(storage.emplace(std::move(fresh))); }

  std::optional<T> storage;
};

/// What variables, tokens and temporaries have in common: a shared, named identity.
class handle {
public:
  handle(const handle&) = default;
  /// Assigning would change the handle and not the value, and no graph would see it.
  handle& operator=(const handle&) = delete;
  ~handle() = default;

  [[nodiscard]] const std::string& name() const noexcept { return owner_->name; }

  friend const std::shared_ptr<var_state>& state_of(const handle& self) noexcept {
    return self.owner_;
  }

protected:
  explicit handle(std::shared_ptr<var_state> owner) noexcept : owner_{std::move(owner)} {}

private:
  std::shared_ptr<var_state> owner_;
};

/// A handle whose uses by launches can be awaited.
class tracked : public handle {
public:
  /// Whether a launch in flight uses the memory that this holds now.
  [[nodiscard]] bool busy() const {
    return any_in_flight(uses_of(*state_of(*this), values::current));
  }

  /// Waits for every launch so far that uses this, or memory that it held earlier.
  void wait() const { wait_for_all(uses_of(*state_of(*this), values::current_and_earlier)); }

protected:
  using handle::handle;
};

struct adopt_state {};

}  // namespace detail

/// A named value that tasks use: a view of memory, or a parameter. Copies share one value.
template <class T>
class var : public detail::tracked, public detail::sliceable<T> {
  static_assert(std::is_copy_constructible_v<T> && std::is_same_v<T, std::remove_cvref_t<T>>,
                "heddle: a variable holds a copyable value, not a reference or a const type");

public:
  using value_type = T;

  explicit var(std::string_view name)
      : var{detail::adopt_state{}, std::make_shared<detail::typed_state<T>>(name)} {}

  var(std::string_view name, T value) : var{name} { state().put(std::move(value)); }

  var(detail::adopt_state /*tag*/, std::shared_ptr<detail::var_state> owner)
      : tracked{std::move(owner)}, detail::sliceable<T>{state_of(*this).get()} {}

  [[nodiscard]] T get() const {
    const std::lock_guard lock{detail::the_registry().mutex};
    if (!state().storage) detail::fail<usage_error>("variable \"{}\" has no value", name());
    return *state().storage;
  }

  /// Every executable uses the value from its next launch on. Never waits for a launch.
  void set(T value) const {
    std::unique_lock lock{detail::the_registry().mutex};
    detail::note_uses(state().earlier_uses, state().extent());
    state().notify();
    [[maybe_unused]] const std::optional<T> old = state().take();
    state().put(std::move(value));
    lock.unlock();  // before the old value's destructor, which may be slow or use heddle
  }

  /// Runs the closures that name this variable again, though its value is the same.
  void touch() const {
    const std::lock_guard lock{detail::the_registry().mutex};
    state().notify();
  }

  /// Exchanges the values, as one step.
  // NOLINTNEXTLINE(performance-noexcept-swap): it notes the launches in flight, which may allocate
  friend void swap(const var& left, const var& right) { left.exchange(right.state()); }

private:
  [[nodiscard]] detail::typed_state<T>& state() const noexcept {
    return static_cast<detail::typed_state<T>&>(*this->state_);
  }

  void exchange(detail::typed_state<T>& other) const {
    detail::typed_state<T>& mine = state();
    if (&mine == &other) return;
    const std::lock_guard lock{detail::the_registry().mutex};
    detail::note_uses(mine.earlier_uses, mine.extent());
    detail::note_uses(other.earlier_uses, other.extent());
    mine.notify();
    other.notify();
    std::swap(mine.identity, other.identity);
    std::optional<T> first = mine.take();
    std::optional<T> second = other.take();
    if (second) mine.put(std::move(*second));
    if (first) other.put(std::move(*first));
  }
};

namespace detail {

template <class T>
void unset(const var<T>& variable) {
  auto& state = static_cast<typed_state<T>&>(*state_of(variable));
  const std::lock_guard lock{the_registry().mutex};
  state.notify();
  state.take();
}

}  // namespace detail

/// Orders tasks, and launches, without any data. It hands the closure no value.
class token : public detail::tracked, public detail::accessible<detail::no_data, false> {
public:
  token() : token{"token"} {}
  explicit token(std::string_view name)
      : tracked{std::make_shared<detail::var_state>(name, detail::var_kind::token, nullptr)},
        accessible{state_of(*this).get()} {}
};

/// Scratch memory that each executable allocates for itself. See `builder::temporary`.
template <class T>
class temporary : public detail::handle, public detail::sliceable<std::span<T>> {
public:
  temporary(detail::adopt_state /*tag*/, std::shared_ptr<detail::var_state> owner)
      : handle{std::move(owner)}, detail::sliceable<std::span<T>>{state_of(*this).get()} {}
};

/// Whether any of the variables or tokens is busy.
template <std::derived_from<detail::tracked>... Vars>
[[nodiscard]] bool busy(const Vars&... vars) {
  return (vars.busy() || ...);
}

template <std::derived_from<detail::tracked>... Vars>
void wait(const Vars&... vars) {
  (vars.wait(), ...);
}

}  // namespace heddle
