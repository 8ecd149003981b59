#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The command line, the measuring and the tables of all benchmark programs.

namespace bench {

struct settings {
  bool quick = false;
  bool peers = true;
  bool verbose = false;
  bool progress = false;
  /// False where times mean nothing. Tables then leave them out.
  bool timed = true;
  std::size_t threads = 2;
  /// 0 leaves the number to each section.
  std::size_t samples = 0;
  std::string rows;
};

settings& options();

struct section {
  std::string_view name;
  void (*run)();
};

/// Runs the sections that the command line names, or all, and gives the exit status.
int run_sections(int argc, char** argv, const std::vector<section>& sections);

/// Whether `--rows` selects the row with this label.
bool wanted(std::string_view label);

std::vector<std::size_t> sizes(std::initializer_list<std::size_t> full,
                               std::initializer_list<std::size_t> quick);

/// Ends the run with "wrong result: `what`" unless `correct`.
void require(bool correct, std::string_view what);

/// The seconds that one call takes.
double time_of(const std::function<void()>& work);

/// Takes one sample. An empty one stands for a contender that is absent.
using sampler = std::function<double()>;

/// Warms `work` up. Each sample is then the mean of enough calls to outlast the clock's and the
/// scheduler's noise, with one call of `finish` after them.
sampler batched(std::function<void()> work, std::function<void()> finish = [] {});

struct figure {
  double median = 0;
  /// Half the interquartile range, as a share of the median.
  double spread = 0;
};
using result = std::optional<figure>;

/// Samples the contenders in turn, round after round, starting each round with another one.
std::vector<result> interleave(const std::vector<sampler>& contenders, std::size_t rounds = 9);

using maybe = std::optional<double>;

maybe ratio(const result& numerator, const result& denominator);
result fastest(std::initializer_list<result> results);

/// The bytes that the allocator has handed out and not got back, with its own overhead.
double heap_bytes();
/// Returns free memory to the system, so that no sample inherits another's heap.
void trim_heap();

// Cells of a table. An absent value is a dash.
std::string show_count(std::size_t count);
std::string show_bytes(std::size_t bytes);
std::string show_time(const result& seconds, double divisor = 1);
std::string show_number(maybe value, std::string_view unit = "×");
std::string at_least(maybe value, double target);
std::string at_most(maybe value, double target);
/// "met" or "missed", for a target that does not depend on time.
std::string verdict(bool met);

/// A Markdown table under a heading, with its target or a note between the two.
class table {
public:
  table(std::string title, std::string note, std::vector<std::string> header);

  void add(std::vector<std::string> row);
  void print() const;

private:
  std::string title_;
  std::string note_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace bench
