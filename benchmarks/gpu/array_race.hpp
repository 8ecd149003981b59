#pragma once

#include <algorithm>
#include <cstring>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "cuda/array_job.hpp"
#include "gpu/device.hpp"
#include "gpu/sections.hpp"

namespace bench {

/// What a job must leave in the output array: `period`, repeated over `bytes` bytes.
struct expected_output {
  std::vector<std::byte> period;
  std::size_t bytes = 0;
};

/// Times jobs on three device arrays, by heddle and by CUB, beside a copy, and checks each result.
/// The inputs repeat with a short period, so that the host need not compute a whole array.
class array_race {
public:
  /// A prime number of the widest elements, so that no block or vector size divides it.
  static constexpr std::size_t period_bytes = 1031 * sizeof(std::uint64_t);

  explicit array_race(std::size_t array_bytes)
      : bytes{array_bytes},
        x{heddle::cuda_backend(), bytes},
        y{heddle::cuda_backend(), bytes},
        out{heddle::cuda_backend(), bytes} {
    repeat_into(x, x_period);
    repeat_into(y, y_period);
  }

  /// Adds a row, in which `graph` does `job`.
  void run(const std::string& label, const heddle::graph& graph, const array_job& job,
           const expected_output& expected) {
    heddle::cuda_executable step{graph};
    const stream_work cub = options().peers && peers().cub ? peers().cub(job) : stream_work{};
    const auto launch_cub = [&] { cub(stream_.get()); };
    const auto launch_copy = [this] {
      check(cudaMemcpyAsync(out.data(), x.data(), bytes, cudaMemcpyDeviceToDevice, stream_.get()));
    };
    const auto wait = [this] { check(cudaStreamSynchronize(stream_.get())); };
    const auto times =
        interleave({batched([&] { step.launch(); }, [&] { step.wait(); }),
                    cub ? batched(launch_cub, wait) : sampler{}, batched(launch_copy, wait)},
                   5);

    const bool right = writes([&] { step.run(); }, job, expected);
    if (!right) wrong_ += fmt::format("heddle's {}; ", label);
    if (cub && !writes(launch_cub, job, expected)) wrong_ += fmt::format("CUB's {}; ", label);

    const auto gigabytes_a_second = [](std::size_t moved, const result& time) -> maybe {
      if (!time) return std::nullopt;
      return static_cast<double>(moved) / 1e9 / time->median;
    };
    const double own_rate = *gigabytes_a_second(bytes_moved(job), times[0]);
    const maybe cub_rate = gigabytes_a_second(bytes_moved(job), times[1]);
    const double copy_rate = *gigabytes_a_second(2 * bytes, times[2]);
    table_.add({label, show_time(times[0]), show_number(own_rate, ""), show_number(cub_rate, ""),
                show_number(copy_rate, ""), show_number(ratio(times[1], times[0])),
                show_number(100 * own_rate / copy_rate, "%"),
                right ? at_least(own_rate / copy_rate, 0.9) : "**wrong**"});
  }

  /// Prints the table, and then throws if any result was wrong.
  void finish() const {
    table_.print();
    require(wrong_.empty(), wrong_);
  }

  const std::size_t bytes;
  heddle::buffer<std::byte> x, y, out;
  const std::vector<std::byte> x_period = random_period(1), y_period = random_period(2);

private:
  static constexpr std::byte untouched{0xa5};
  static constexpr std::size_t guard_bytes = 4096;

  static std::size_t bytes_moved(const array_job& job) {
    const std::size_t one_array = job.count * job.element_bytes;
    if (job.what == operation::combine || job.what == operation::chain) return 3 * one_array;
    if (job.what == operation::sum || job.what == operation::fill) return one_array;
    return 2 * one_array;
  }

  static std::vector<std::byte> random_period(unsigned seed) {
    std::vector<std::byte> period(period_bytes);
    std::ranges::generate(period, [random = std::mt19937{seed}]() mutable {
      return static_cast<std::byte>(random());
    });
    return period;
  }

  void repeat_into(heddle::buffer<std::byte>& input, const std::vector<std::byte>& period) {
    for (std::size_t at = 0; at < bytes; at += period_bytes) {
      std::memcpy(staging_.data() + at, period.data(), std::min(period_bytes, bytes - at));
    }
    input.copy_from(staging_.view());
  }

  /// Whether `work` writes what is expected, and nothing just before or after it.
  bool writes(const std::function<void()>& work, const array_job& job,
              const expected_output& expected) {
    check(cudaMemsetAsync(out.data(), static_cast<int>(untouched), bytes, stream_.get()));
    check(cudaStreamSynchronize(stream_.get()));
    work();
    const auto first = static_cast<std::size_t>(static_cast<std::byte*>(job.out) - out.data());
    const auto seen = staging_.view().first(std::min(bytes, first + expected.bytes + guard_bytes));
    check(cudaMemcpyAsync(seen.data(), out.data(), seen.size(), cudaMemcpyDeviceToHost,
                          stream_.get()));
    check(cudaStreamSynchronize(stream_.get()));

    for (std::size_t at = 0; at < expected.bytes; at += expected.period.size()) {
      const std::size_t length = std::min(expected.period.size(), expected.bytes - at);
      if (std::memcmp(&seen[first + at], expected.period.data(), length) != 0) return false;
    }
    const auto is_untouched = [](std::byte value) { return value == untouched; };
    return std::ranges::all_of(seen.first(first), is_untouched) &&
           std::ranges::all_of(seen.subspan(first + expected.bytes), is_untouched);
  }

  heddle::buffer<std::byte> staging_{heddle::cuda_backend(), bytes, heddle::memory::pinned};
  shared_handle<cudaStream_t> stream_ = make_stream();
  std::string wrong_;
  table table_{fmt::format("Bandwidth over {} arrays", show_bytes(bytes)),
               "Gigabytes read and written a second. Target: 90% of a copy on the device.",
               {"operation", "heddle's time", "heddle", "CUB", "copy", "heddle / CUB",
                "heddle / copy", "target"}};
};

}  // namespace bench
