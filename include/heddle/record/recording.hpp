#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <string>
#include <utility>

#include <heddle/data/backend.hpp>
#include <heddle/declare/declarations.hpp>
#include <heddle/record/operation_pool.hpp>

namespace heddle::detail {

/// What a recording needs from the executable that it is for.
class recording_host {
public:
  /// Memory that belongs to one operation of one task, and is the same for as long as it fits.
  virtual void* scratch(std::uint32_t task, std::uint32_t ordinal, std::size_t bytes) = 0;
  [[nodiscard]] virtual bool is_enabled(std::uint32_t task) const = 0;

protected:
  ~recording_host() = default;
};

/// One run of one task's closure: it hands out the values and collects the operations.
class recording {
public:
  struct context {
    const declarations& declared;
    const flat_vector<operation*>& values;  // by slot
    operation_pool& pool;
    const backend_table& table;
    recording_host& host;
  };

  recording(const context& where, std::uint32_t task) noexcept : where_{where}, task_{task} {
    seek(task);
  }
  recording(const recording&) = delete;
  recording& operator=(const recording&) = delete;

  ~recording() {
    where_.pool.discard(head_);
    where_.pool.discard(kept_);
  }

  [[nodiscard]] const context& where() const noexcept { return where_; }
  [[nodiscard]] std::uint32_t task() const noexcept { return task_; }

  /// Goes on with the accesses of another member of the same fusion.
  void seek(std::uint32_t task) noexcept {
    cursor_ = where_.declared.accesses.data() + where_.declared.access_begin(task);
  }

  void skip_access() noexcept { ++cursor_; }
  [[nodiscard]] std::size_t next_list_size() noexcept { return (cursor_++)->slice; }

  template <class T>
  [[nodiscard]] const T& next_value() noexcept {
    return where_.values[(cursor_++)->slot]->as<T>();
  }

  /// The bounds of the access whose value was just taken, in a view of `size` elements.
  [[nodiscard]] slice_bounds last_slice(std::size_t size) const {
    const slice_bounds bounds = where_.declared.slices[cursor_[-1].slice].at_size(size);
    if (!bounds.fits(size)) refuse_slice(bounds, size);
    return bounds;
  }

  template <class Payload, class... Args>
  operation& append(const operation_type& type, std::uint64_t count, Args&&... args) {
    operation* const op = make<Payload>(type, std::forward<Args>(args)...);
    op->count = count;
    *tail_ = op;
    tail_ = &op->next;
    return *op;
  }

  /// The same, and gives the payload.
  template <class Payload, class... Args>
  Payload& add(const operation_type& type, std::uint64_t count, Args&&... args) {
    return append<Payload>(type, count, std::forward<Args>(args)...).template as<Payload>();
  }

  /// Stores a value for as long as the operations, which may point into it.
  template <class T>
  const T& keep(T value) {
    operation* const op = make<T>(storage_type<T>, std::move(value));
    op->next = std::exchange(kept_, op);
    return op->as<T>();
  }

  [[nodiscard]] void* scratch(std::size_t bytes) {
    return where_.host.scratch(task_, scratch_count_++, bytes);
  }

  [[nodiscard]] const operation* operations() const noexcept { return head_; }
  [[nodiscard]] operation* take_operations() noexcept { return std::exchange(head_, nullptr); }
  [[nodiscard]] bool keeps_values() const noexcept { return kept_ != nullptr; }
  [[nodiscard]] operation* take_kept() noexcept { return std::exchange(kept_, nullptr); }

  /// For messages: the quoted name of the task's variable that holds `address`.
  [[nodiscard]] HEDDLE_COLD HEDDLE_NOINLINE std::string name_at(const void* address) const {
    const auto wanted = reinterpret_cast<std::uintptr_t>(address);
    for (const access_record& access : where_.declared.accesses_of(task_)) {
      if (access.opens_list()) continue;
      const var_state& state = *where_.declared.variables[access.slot];
      if (state.type == nullptr || state.type->memory == nullptr) continue;
      const memory_range range = state.type->memory(where_.values[access.slot]->payload());
      const auto first = reinterpret_cast<std::uintptr_t>(range.data);
      if (wanted == first || wanted - first < range.bytes) return text("\"{}\"", state.name);
    }
    return "undeclared memory";
  }

private:
  template <class Payload, class... Args>
  operation* make(const operation_type& type, Args&&... args) {
    return where_.pool.create(type, [&](void* room) {
      if constexpr (sizeof...(Args) == 1 && (std::is_same_v<Args, Payload> && ...)) {
        ::new (room) Payload(std::forward<Args>(args)...);
      } else {
        ::new (room) Payload{std::forward<Args>(args)...};
      }
    });
  }

  [[noreturn]] HEDDLE_COLD void refuse_slice(slice_bounds bounds, std::size_t size) const {
    fail<usage_error>("the slice [{}, {}) is out of bounds for \"{}\", which has {} elements",
                      static_cast<std::int64_t>(bounds.first),
                      static_cast<std::int64_t>(bounds.last),
                      where_.declared.variables[cursor_[-1].slot]->name, size);
  }

  const context& where_;
  std::uint32_t task_;
  std::uint32_t scratch_count_ = 0;
  const access_record* cursor_ = nullptr;
  operation* head_ = nullptr;
  operation** tail_ = &head_;
  operation* kept_ = nullptr;
};

}  // namespace heddle::detail
