#pragma once

#include <utility>

#include <heddle/data/backend.hpp>
#include <heddle/derive/graph.hpp>
#include <heddle/execute/options.hpp>

namespace heddle {

/// A graph made ready to run on one backend. It keeps all that it needs of the graph and its
/// variables, and its destructor waits for its launches.
class executable {
public:
  /// Records nothing: the first `update` or `launch` does.
  executable(const graph& source, backend where, const executable_options& options = {})
      : engine_{table_of(where).make_engine(source, options)} {}

  executable(executable&& other) noexcept : engine_{std::exchange(other.engine_, nullptr)} {}

  executable& operator=(executable&& other) noexcept {
    executable old{std::move(other)};
    std::swap(engine_, old.engine_);
    return *this;
  }

  ~executable();

  /// Updates, and starts a launch that follows this executable's earlier ones, and those of other
  /// executables that it conflicts with.
  void launch();

  /// Waits for all launches so far. Throws the first exception of a task since the last `wait`.
  void wait();

  [[nodiscard]] bool done() const;

  /// Launches and waits.
  void run();

  /// Runs the closures whose variables have changed, and takes the cheapest step that works.
  update_report update();

  [[nodiscard]] update_report last_update() const;

  /// From the next launch on, a disabled task does nothing and still orders its neighbours.
  void enable(task_id task, bool on);

  [[nodiscard]] backend target() const;

  /// As of the last update.
  [[nodiscard]] temporary_usage temporaries() const;

  friend detail::engine& engine_of(const executable& self) {
    if (self.engine_ == nullptr) detail::fail<usage_error>("this executable has been moved from");
    return *self.engine_;
  }

private:
  detail::engine* engine_;
};

[[nodiscard]] backend cpu_backend() noexcept;

/// Runs a graph on a pool of threads that all CPU executables share.
class cpu_executable : public executable {
public:
  explicit cpu_executable(const graph& source, const executable_options& options = {})
      : executable{source, cpu_backend(), options} {}
};

}  // namespace heddle
