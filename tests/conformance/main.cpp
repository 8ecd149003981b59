// Runs the rules, and exits with 0 if they pass, 1 if they fail, 2 on misuse and 4 without a GPU.

#include <algorithm>
#include <cstdio>
#include <span>
#include <thread>
#include <tuple>

#include "rules.hpp"
#include "runner/processes.hpp"
#include "runner/report.hpp"

using namespace conformance;

namespace {

constexpr const char* usage =
    "usage: [WORDS]       run the rules whose names contain WORDS, by default all\n"
    "       --list        print the names\n"
    "       --here WORDS  run the first such rule in this process, and print its outcome\n";

constexpr std::string_view shared_gpu = "shared";
constexpr std::string_view exclusive_gpu = "exclusive";

// Each process has a context, which takes about half a gigabyte of the GPU's memory.
constexpr unsigned max_processes = 8;

std::string find_gpu() {
  int mode = cudaComputeModeDefault;
  cudaError_t status = cudaFree(nullptr);
  if (status == cudaSuccess && !on_simulator) {
    status = cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, 0);
  }
  if (status != cudaSuccess) {
    return cudaGetErrorName(status);
  }
  return std::string{mode == cudaComputeModeDefault ? shared_gpu : exclusive_gpu};
}

bool means_no_gpu(std::string_view outcome) {
  return outcome == cudaGetErrorName(cudaErrorNoDevice) ||
         outcome == cudaGetErrorName(cudaErrorInsufficientDriver) ||
         outcome == cudaGetErrorName(cudaErrorStubLibrary);
}

int run_rules(std::span<const rule> rules) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  const job finder{find_gpu};
  const std::string gpu = run_in_processes({&finder, 1}, {.each = 20s}).front();
  if (gpu != shared_gpu && gpu != exclusive_gpu) {
    const bool absent = means_no_gpu(gpu);
    std::printf("conformance: %s (%s)\n",
                absent ? "skipped, no GPU" : "FAILED, the GPU is unusable", gpu.c_str());
    return absent ? 4 : 1;
  }

  std::vector<job> jobs;
  for (const rule& r : rules) {
    jobs.push_back({[&r] { return outcome_of(r); }, r.alone});
  }
  const auto spent =
      std::chrono::ceil<std::chrono::seconds>(std::chrono::steady_clock::now() - start);
  const unsigned processes = std::clamp(std::thread::hardware_concurrency(), 2U, max_processes);
  const process_limits limits{.parallel = gpu == shared_gpu ? processes : 1,
                              .each = on_simulator ? 60s : 15s,
                              .total = (on_simulator ? 240s : 56s) - spent};
  const report result = compare(rules, run_in_processes(jobs, limits),
                                on_simulator ? platform::simulator : platform::hardware);
  std::fputs(result.text.c_str(), stdout);
  return result.passed ? 0 : 1;
}

std::vector<rule> rules_matching(std::string_view words) {
  std::vector<rule> found = all_rules();
  std::erase_if(found, [&](const rule& r) { return r.name.find(words) == std::string_view::npos; });
  std::ranges::sort(found, {}, [](const rule& r) { return std::tuple{r.kind, r.alone, r.name}; });
  return found;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view first = argc > 1 ? argv[1] : "";
  if (argc == 2 && first == "--list") {
    for (const rule& r : rules_matching("")) {
      std::puts(std::string{r.name}.c_str());
    }
    return 0;
  }
  const bool here = argc == 3 && first == "--here";
  const std::vector<rule> rules = rules_matching(here ? argv[2] : first);
  if (rules.empty() || (argc > 2 && !here)) {
    std::fputs(usage, stderr);
    return 2;
  }
  if (here) {
    std::puts(outcome_of(rules.front()).c_str());
    return 0;
  }
  return run_rules(rules);
}
