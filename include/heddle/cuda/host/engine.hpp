#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>

#include <heddle/cuda/backend.hpp>
#include <heddle/cuda/host/cuda_recorder.hpp>
#include <heddle/cuda/host/event_timeline.hpp>
#include <heddle/cuda/host/instance_cache.hpp>
#include <heddle/cuda/host/stream_issuer.hpp>
#include <heddle/data/var.hpp>
#include <heddle/execute/engine.hpp>

namespace heddle::detail {

class cuda_engine final : public cuda_recorder {
public:
  HEDDLE_COLD cuda_engine(std::shared_ptr<const program> source, const backend_table& its_table,
                          const executable_options& given)
      : cuda_recorder{std::move(source), its_table, checked(given),
                      std::shared_ptr<timeline>{static_cast<timeline*>(new event_timeline)},
                      capture_checks::by_mode},
        // A blocking stream, so that launches follow work on the legacy default stream.
        stream_{make_stream(cudaStreamDefault)},
        timers_{*this},
        instances_{lower_, timers_,
                   given.device_launch ? 1 : static_cast<std::size_t>(given.max_graphs.value)},
        issuer_{lower_, timers_} {
    release_finished();
    events().prepare(device());
    if (given.profile) timers_.create_events();
    if (given.device_launch) handle_ = box{new var<device_graph>{declared().name}};
  }

  cuda_engine(const cuda_engine&) = delete;
  cuda_engine& operator=(const cuda_engine&) = delete;

  ~cuda_engine() override {
    wait_quietly();
    release_finished();
    try {
      withdraw_handle();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the launching executable reports it
    }
  }

  void update() override {
    const turn mine{*this};
    const cuda_guard guard{device()};
    refuse_own_capture();
    update_on(stream());
  }

  void launch(caller /*after*/) override {
    const turn mine{*this};
    const cuda_guard guard{device()};
    refuse_own_capture();
    update_and_launch(stream());
  }

  /// It may destroy operations, and with them CUDA's handles.
  void wait() override {
    const cuda_guard guard{device()};
    engine::wait();
  }

  /// The guard is for this executable's device.
  void launch_on(cudaStream_t target, const cuda_guard& /*entered*/) {
    const turn mine{*this};
    update_and_launch(target);
  }

  void run_alone(std::uint32_t task) override {
    const cuda_guard guard{device()};
    issuer_.issue_task(stream(), task);
    try {
      check_cuda(cudaStreamSynchronize(stream()), "its work");
    } catch (const cuda_error&) {
      rethrow_named(declared(), task);
    }
    if (const std::exception_ptr failure = line()->take_failure()) std::rethrow_exception(failure);
  }

  [[nodiscard]] HEDDLE_COLD flat_vector<node_time> times() override {
    const cuda_guard guard{device()};
    return timers_.read();
  }

  /// Keeps other threads from changing the executable.
  [[nodiscard]] turn take_turn() { return turn{*this}; }

  /// The stream of `launch()`, for a caller who may then capture it.
  [[nodiscard]] cudaStream_t share_stream() noexcept {
    stream_is_shared_ = true;
    return stream();
  }

  [[nodiscard]] const instance* current() const noexcept { return instances_.current(); }

  [[nodiscard]] const var<device_graph>& device_handle() const {
    if (handle_) return *handle_;
    fail<usage_error>("graph \"{}\" was not made with the option device_launch", declared().name);
  }

private:
  static executable_options checked(executable_options given) {
    if (given.max_graphs.value < 1 || given.max_graphs.value > int{instance_cache::capacity}) {
      fail<usage_error>("max_graphs is {}; it must be from 1 to 4", given.max_graphs.value);
    }
    if (given.device_launch && (given.serial || given.profile)) {
      fail<usage_error>("device_launch cannot be combined with serial or profile");
    }
    return given;
  }

  [[nodiscard]] event_timeline& events() const noexcept {
    return static_cast<event_timeline&>(*line());
  }

  [[nodiscard]] cudaStream_t stream() const noexcept { return stream_.get(); }

  /// An upload or a launch would break the capture.
  void refuse_own_capture() const {
    if (!stream_is_shared_ || !is_capturing(stream())) return;
    fail<usage_error>(
        "the stream of graph \"{}\" is being captured; call launch(stream) to join that capture",
        declared().name);
  }

  HEDDLE_NOINLINE void update_and_launch(cudaStream_t target) {
    update_on(target);
    issue([&](launch_number number, std::span<const launch_ref> follows) {
      submit(number, follows, target);
    });
  }

  void update_on(cudaStream_t target) {
    upload_stream_ = target;
    try {
      // The memory of a disabled copy may have been freed, with no change to any variable.
      if (current() != nullptr && current()->outlives_its_memory()) {
        instances_.invalidate();
        request_apply();
      }
      bring_up_to_date();
    } catch (...) {
      withdraw_handle();  // its graph may use temporaries that are about to be freed
      throw;
    }
  }

  void apply(std::span<const std::uint32_t> tasks, update_report& made) override {
    if (options().serial) return report_without_graph(tasks, made);
    if (tasks.empty() && current() != nullptr && (!handle_ || handed_out_)) return;
    withdraw_handle();
    instances_.update(tasks, upload_stream_, made);
    // A new executable graph may have the address of one that is gone.
    if (made.step == update_step::instantiate) last_exec_ = nullptr;
    if (!handle_) return;
    // A kernel may launch it from any stream as soon as this returns.
    current()->upload(upload_stream_);
    check_cuda(cudaStreamSynchronize(upload_stream_), "uploading the graph");
    handle_->set({current()->exec()});
    handed_out_ = true;
  }

  /// An update during a launch from the device is undefined, and an old handle must not be used.
  void withdraw_handle() {
    if (!handed_out_) return;
    unset(*handle_);
    handle_->wait();
    handed_out_ = false;
  }

  void submit(launch_number number, std::span<const launch_ref> follows, cudaStream_t target) {
    try {
      // A handle of the caller's may name another stream by now, but a graph follows itself anyway.
      cudaGraphExec_t exec = options().serial ? nullptr : current()->exec();
      const bool in_order = target == last_stream_ && target != cudaStreamPerThread &&
                            (target == stream() || (exec != nullptr && exec == last_exec_));
      if (!in_order) events().order_stream(target, number - 1);
      for (const launch_ref& other : follows) {
        if (const auto its_line = other.line.lock()) its_line->order_stream(target, other.launch);
      }
      last_stream_ = target;
      last_exec_ = exec;
    } catch (...) {
      events().skip(number);
      throw;
    }
    try {
      const named_range range{options().ranges, declared().name};
      if (options().profile)
        check_cuda(cudaEventRecord(timers_.origin(), target), "cudaEventRecord");
      if (options().serial) {
        issuer_.issue_all(target);
      } else {
        check_cuda(cudaGraphLaunch(last_exec_, target), "cudaGraphLaunch");
      }
    } catch (...) {
      events().publish(number, target);
      throw;
    }
    check_cuda(events().publish(number, target), "cudaEventRecord");
  }

  owned<cudaStream_t> stream_;
  profile_timers timers_;
  instance_cache instances_;
  stream_issuer issuer_;
  box<var<device_graph>> handle_;
  bool handed_out_ = false;
  std::atomic<bool> stream_is_shared_{false};
  cudaStream_t upload_stream_ = nullptr;
  cudaStream_t last_stream_ = nullptr;
  cudaGraphExec_t last_exec_ = nullptr;
};

}  // namespace heddle::detail
