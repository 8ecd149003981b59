#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>

#include "support/pattern.hpp"

namespace bench {

/// A pattern that a peer has made into an executable graph of `mix_kernel`, with each task's
/// number as its salt.
struct peer_graph {
  cudaGraphExec_t exec = nullptr;
  std::shared_ptr<void> owner;
};

peer_graph cudastf_graph(const pattern& graph, std::uint64_t* device_cells);
peer_graph taskflow_graph(const pattern& graph, std::uint64_t* device_cells);

}  // namespace bench
