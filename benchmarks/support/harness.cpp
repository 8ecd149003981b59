#include "support/harness.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <stdexcept>
#include <thread>

#include "../../examples/common/command_line.hpp"

namespace bench {
namespace {

constexpr std::string_view usage = R"(usage: {} [OPTION...] [SECTION...]

  --list        print the names of the sections
  --quick       run tiny sizes, to check results only
  --rows TEXT   run only the rows whose first cell contains TEXT
  --no-peers    leave out Taskflow, oneTBB, OpenMP, CUDASTF and CUB
  --progress    also print each row to standard error as soon as it is measured
  --samples N   take N samples of each figure
  --threads N   give each CPU contender N threads (default: 2)
  --verbose     also print the points of the METG sweeps
)";

section section_named(std::string_view name, const std::vector<section>& sections) {
  const auto found = std::ranges::find(sections, name, &section::name);
  if (found != sections.end()) return *found;
  throw command_line::error{fmt::format("'{}' is no option or section", name)};
}

/// Sets the options, and gives the sections to run.
std::vector<section> parse(int argc, char** argv, const std::vector<section>& sections) {
  command_line::parser parser;
  parser.request("--help");
  parser.request("--list");
  parser.flag("--quick", options().quick);
  parser.flag("--no-peers", options().peers, false);
  parser.flag("--verbose", options().verbose);
  parser.flag("--progress", options().progress);
  parser.option("--rows", [](std::string_view text) { options().rows = text; });
  parser.option("--samples", [](std::string_view count) {
    options().samples = command_line::positive_number("--samples", count);
  });
  parser.option("--threads", [](std::string_view count) {
    options().threads = command_line::positive_number("--threads", count);
  });

  const auto [request, names] = parser.parse(argc, argv);
  if (request == "--help") {
    fmt::print(usage, argv[0]);
    return {};
  }
  if (request == "--list") {
    for (const section& each : sections) fmt::print("{}\n", each.name);
    return {};
  }
  std::vector<section> chosen;
  chosen.reserve(names.size());
  for (const std::string_view name : names) chosen.push_back(section_named(name, sections));
  return chosen.empty() ? sections : chosen;
}

figure summarise(std::vector<double> samples) {
  std::ranges::sort(samples);
  const auto quantile = [&](double share) {
    const double place = share * static_cast<double>(samples.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    const std::size_t above = std::min(below + 1, samples.size() - 1);
    return std::lerp(samples[below], samples[above], place - std::floor(place));
  };
  return {quantile(0.5), (quantile(0.75) - quantile(0.25)) / 2 / quantile(0.5)};
}

std::string three_digits(double value) {
  return fmt::format("{:.{}f}", value, value >= 99.95 ? 0 : (value >= 9.995 ? 1 : 2));
}

/// A contender's threads may spin for a while after its work, on cores that the next one needs.
void wait_for_idle_threads() {
  for (int attempt = 0; attempt < 50; ++attempt) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
    if (std::clock() - before < CLOCKS_PER_SEC / 2000) return;
  }
}

bool judged(maybe value) { return value && options().timed && !options().quick; }

}  // namespace

settings& options() {
  static settings current;
  return current;
}

int run_sections(int argc, char** argv, const std::vector<section>& sections) {
  std::vector<section> chosen;
  try {
    chosen = parse(argc, argv, sections);
  } catch (const command_line::error& failure) {
    fmt::print(stderr, "{}: {}; see --help\n", argv[0], failure.what());
    return 2;
  }
  int status = 0;
  for (const section& each : chosen) {
    try {
      const double seconds = time_of(each.run);
      fmt::print(stderr, "heddle: the section {} took {:.0f} s\n\n", each.name, seconds);
    } catch (const std::exception& failure) {
      fmt::print(stderr, "heddle: the section {} failed: {}\n\n", each.name, failure.what());
      status = 1;
    }
  }
  return status;
}

bool wanted(std::string_view label) { return label.find(options().rows) != std::string_view::npos; }

std::vector<std::size_t> sizes(std::initializer_list<std::size_t> full,
                               std::initializer_list<std::size_t> quick) {
  return options().quick ? quick : full;
}

void require(bool correct, std::string_view what) {
  if (!correct) throw std::runtime_error{fmt::format("wrong result: {}", what)};
}

double time_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
}

sampler batched(std::function<void()> work, std::function<void()> finish) {
  constexpr double sample_seconds = 0.01;
  constexpr double longest_warm_up = 0.2;
  constexpr std::size_t warm_calls = 15;
  const auto mean_of = [work = std::move(work), finish = std::move(finish)](std::size_t calls) {
    const double seconds = time_of([&] {
      for (std::size_t call = 0; call < calls; ++call) work();
      finish();
    });
    return seconds / static_cast<double>(calls);
  };
  double each = mean_of(1);
  if (options().quick) return [mean_of] { return mean_of(2); };

  double spent = 0;
  for (std::size_t calls = 1;
       spent < sample_seconds || (calls <= warm_calls && spent < longest_warm_up); calls *= 2) {
    each = mean_of(calls);
    spent += each * static_cast<double>(calls);
  }
  const auto calls = static_cast<std::size_t>(std::ceil(sample_seconds / each));
  return [mean_of, calls] { return mean_of(calls); };
}

std::vector<result> interleave(const std::vector<sampler>& contenders, std::size_t rounds) {
  if (options().quick) rounds = 1;
  if (options().samples != 0) rounds = options().samples;
  std::vector<std::vector<double>> samples(contenders.size());
  for (std::size_t round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
      const std::size_t at = (round + turn) % contenders.size();
      if (!contenders[at]) continue;
      if (!options().quick) wait_for_idle_threads();
      samples[at].push_back(contenders[at]());
    }
  }
  std::vector<result> results(contenders.size());
  for (std::size_t at = 0; at < results.size(); ++at) {
    if (contenders[at]) results[at] = summarise(samples[at]);
  }
  return results;
}

maybe ratio(const result& numerator, const result& denominator) {
  if (!numerator || !denominator) return std::nullopt;
  return numerator->median / denominator->median;
}

result fastest(std::initializer_list<result> results) {
  result best;
  for (const result& each : results) {
    if (each && (!best || each->median < best->median)) best = each;
  }
  return best;
}

double heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

void trim_heap() { malloc_trim(0); }

std::string show_count(std::size_t count) {
  if (count != 0 && count % 1'000'000 == 0) return fmt::format("{}M", count / 1'000'000);
  if (count != 0 && count % 1000 == 0) return fmt::format("{}k", count / 1000);
  return fmt::format("{}", count);
}

std::string show_bytes(std::size_t bytes) {
  return bytes >> 20U != 0 ? fmt::format("{} MiB", bytes >> 20U)
                           : fmt::format("{} KiB", bytes >> 10U);
}

std::string show_time(const result& seconds, double divisor) {
  if (!seconds || !options().timed) return "-";
  double value = seconds->median / divisor * 1e9;
  const char* unit = "ns";
  for (const char* larger : {"µs", "ms", "s"}) {
    if (value < 999.5) break;
    value /= 1000;
    unit = larger;
  }
  return fmt::format("{} {} ±{:.0f}%", three_digits(value), unit, 100 * seconds->spread);
}

std::string show_number(maybe value, std::string_view unit) {
  return value && options().timed ? three_digits(*value).append(unit) : "-";
}

std::string at_least(maybe value, double target) {
  return judged(value) ? verdict(*value >= target) : "-";
}

std::string at_most(maybe value, double target) {
  return judged(value) ? verdict(*value <= target) : "-";
}

std::string verdict(bool met) { return met ? "met" : "**missed**"; }

table::table(std::string title, std::string note, std::vector<std::string> header)
    : title_{std::move(title)}, note_{std::move(note)}, rows_{std::move(header)} {}

void table::add(std::vector<std::string> row) {
  if (options().progress) fmt::print(stderr, "row: {} | {}\n", title_, fmt::join(row, " | "));
  rows_.push_back(std::move(row));
}

void table::print() const {
  if (rows_.size() == 1) return;
  std::vector<std::size_t> widths(rows_[0].size());
  for (const auto& row : rows_) {
    for (std::size_t at = 0; at < widths.size(); ++at) {
      const auto letters = std::ranges::count_if(
          row.at(at), [](char byte) { return (static_cast<unsigned char>(byte) >> 6U) != 2; });
      widths[at] = std::max(widths[at], static_cast<std::size_t>(letters));
    }
  }
  fmt::print("### {}\n\n{}\n\n", title_, note_);
  for (const auto& row : rows_) {
    for (std::size_t at = 0; at < widths.size(); ++at) fmt::print("| {:{}} ", row[at], widths[at]);
    fmt::print("|\n");
    if (&row != rows_.data()) continue;
    for (const std::size_t width : widths) fmt::print("|{:-<{}}", "", width + 2);
    fmt::print("|\n");
  }
  fmt::print("\n");
  std::fflush(stdout);
}

}  // namespace bench
