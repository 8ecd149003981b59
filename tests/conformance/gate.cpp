#include "gate.hpp"

#include <stdexcept>

#include "support.hpp"

namespace conformance {

gate::gate(std::chrono::milliseconds patience) : patience_{patience}, stream_{new_stream()} {
  cudaGraph_t graph = new_graph();
  const cudaHostNodeParams params{block, this};
  cudaGraphNode_t node = nullptr;
  must(cudaGraphAddHostNode(&node, graph, nullptr, 0, &params));
  const std::future<void> entered = entered_.get_future();
  must(cudaGraphLaunch(instantiate(graph), stream_));
  // The simulator runs work only on a thread that waits for it. On hardware no thread waits, so
  // that none can hold a lock of the driver.
  waiter_ = std::async(on_simulator ? std::launch::async : std::launch::deferred,
                       [this] { return cudaStreamSynchronize(stream_); });
  if (entered.wait_for(std::chrono::seconds{10}) == std::future_status::timeout) {
    throw std::runtime_error{"unexpected delay: the host node did not start"};
  }
}

gate::~gate() {
  if (waiter_.valid()) {
    opened_.set_value();
    waiter_.wait();
  }
}

std::string gate::open() {
  opened_.set_value();
  must(waiter_.get());
  must(cudaStreamSynchronize(stream_));
  return gave_up_ ? "waits" : "does not wait";
}

void gate::block(void* data) {
  gate& self = *static_cast<gate*>(data);
  const std::future<void> opened = self.opened_.get_future();
  self.entered_.set_value();
  self.gave_up_ = opened.wait_for(self.patience_) == std::future_status::timeout;
}

}  // namespace conformance
