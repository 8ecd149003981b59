#include "gpu/sections.hpp"
#include "support/harness.hpp"

#ifdef HEDDLE_CUDA_ON_HOST
#include "sim/sim.hpp"
#endif

int main(int argc, char** argv) {
  std::vector<bench::section> sections{{"replay", bench::replay},
                                       {"update", bench::update},
                                       {"share", bench::share},
                                       {"swap", bench::swap_steps},
                                       {"bandwidth", bench::bandwidth}};
#ifdef HEDDLE_CUDA_ON_HOST
  // The simulator checks results and counts calls. Its times say nothing about a GPU.
  bench::options().quick = true;
  bench::options().timed = false;
  sections.push_back({"swap-calls", bench::swap_calls});
  sections.push_back({"violations", [] {
                        for (const auto& each : sim::violations()) bench::require(false, each);
                      }});
#endif
  return bench::run_sections(argc, argv, sections);
}
