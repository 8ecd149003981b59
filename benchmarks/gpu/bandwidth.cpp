// Loops over arrays that are far larger than the caches.

#include <heddle/reduce.hpp>

#include <numeric>

#include "gpu/device.hpp"
#include "gpu/sections.hpp"

namespace bench {

using element = std::uint32_t;
using elements = std::span<element>;
using const_elements = std::span<const element>;

struct scale_element {
  HEDDLE_HD void operator()(element from, element& to) const { to = 3 * from + 1; }
};

struct scale_at {
  HEDDLE_HD void operator()(std::size_t i) const { scale_element{}(from[i], to[i]); }

  const element* from;
  element* to;
};

void bandwidth() {
  const std::size_t length = options().quick ? 5000 : std::size_t{1} << 28U;
  const std::size_t bytes = length * sizeof(element);
  table out{
      fmt::format("Bandwidth over {} arrays", show_bytes(bytes)),
      "Bytes read and written a second. Target: 90% of a copy on the device.",
      {"operation", "time", "bandwidth", "copy's time", "copy's bandwidth", "share", "target"}};

  std::vector<element> host(length);
  std::iota(host.begin(), host.end(), element{1});
  const element total = std::accumulate(host.begin(), host.end(), element{0});
  heddle::buffer<element> source{heddle::cuda_backend(), host};
  heddle::buffer<element> copied{heddle::cuda_backend(), length};
  const heddle::var<elements> x{"x", source.view()};
  const auto stream = make_stream();
  const sampler copy = batched(
      [&] {
        check(cudaMemcpyAsync(copied.data(), source.data(), bytes, cudaMemcpyDeviceToDevice,
                              stream.get()));
      },
      [&] { check(cudaStreamSynchronize(stream.get())); });

  for (const std::string name : {"for_each", "map", "reduce"}) {
    if (!wanted(name)) continue;
    const bool reduces = name == "reduce";
    heddle::buffer<element> results{heddle::cuda_backend(), reduces ? 1 : length};
    const heddle::var<elements> y{"y", results.view()};
    heddle::builder b{name};
    if (reduces) {
      b.task(name, x.read(), y.write(), [](heddle::recorder& r, const_elements from, elements to) {
        r.reduce(to, from, element{0}, heddle::plus{});
      });
    } else if (name == "map") {
      b.map(name, x.read(), y.write(), scale_element{});
    } else {
      b.task(name, x.read(), y.write(), [](heddle::recorder& r, const_elements from, elements to) {
        r.for_each(to.size(), scale_at{from.data(), to.data()});
      });
    }
    heddle::cuda_executable step{b.build()};
    const auto times = interleave({batched([&] { step.launch(); }, [&] { step.wait(); }), copy});

    results.copy_to({host.data(), results.size()});
    bool correct = !reduces || host[0] == total;
    for (std::size_t i = 0; !reduces && i < length; ++i) {
      correct = correct && host[i] == static_cast<element>(3 * (i + 1) + 1);
    }
    require(correct, name);

    const double gigabytes = static_cast<double>(bytes) / 1e9;
    const double rate = (reduces ? 1 : 2) * gigabytes / times[0]->median;
    const double copy_rate = 2 * gigabytes / times[1]->median;
    out.add({name, show_time(times[0]), show_number(rate, " GB/s"), show_time(times[1]),
             show_number(copy_rate, " GB/s"), show_number(100 * rate / copy_rate, "%"),
             at_least(rate / copy_rate, 0.9)});
  }
  out.print();
}

}  // namespace bench
