#pragma once

#include <memory>
#include <utility>

#include <heddle/core/backend.hpp>
#include <heddle/core/engine.hpp>
#include <heddle/core/graph.hpp>
#include <heddle/core/options.hpp>

namespace heddle {

/// A graph made ready to run on one backend. It keeps all that it needs of the graph and its
/// variables, and its destructor waits for its launches.
class executable {
public:
  /// Records nothing: the first `update` or `launch` does.
  executable(const graph& source, backend where, const executable_options& options = {})
      : engine_{table_of(where).make_engine(program_of(source), options)} {}

  /// Updates, and starts a launch that follows this executable's earlier ones, and those of other
  /// executables that it conflicts with.
  void launch() { engine().launch(detail::caller::goes_on); }

  /// Waits for all launches so far. Throws the first exception of a task since the last `wait`.
  void wait() { engine().wait(); }

  [[nodiscard]] bool done() const { return engine().done(); }

  void run() {
    engine().launch(detail::caller::waits);
    wait();
  }

  /// Runs the closures whose variables have changed, and takes the cheapest step that works.
  update_report update() {
    engine().update();
    return last_update();
  }

  [[nodiscard]] update_report last_update() const { return engine().report(); }

  /// From the next launch on, a disabled task does nothing and still orders its neighbours.
  void enable(task_id task, bool on) { engine().enable(task, on); }

  [[nodiscard]] backend target() const { return backend{engine().table()}; }

  /// As of the last update.
  [[nodiscard]] temporary_usage temporaries() const { return engine().usage(); }

  friend detail::engine& engine_of(const executable& self) { return self.engine(); }

private:
  [[nodiscard]] detail::engine& engine() const {
    if (engine_ == nullptr) detail::fail<usage_error>("this executable has been moved from");
    return *engine_;
  }

  std::unique_ptr<detail::engine> engine_;
};

}  // namespace heddle
