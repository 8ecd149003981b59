#include <heddle/detail/compressed_rows.hpp>
#include <heddle/detail/flat_vector.hpp>
#include <heddle/detail/graph_indices.hpp>
#include <heddle/detail/hash_index.hpp>
#include <heddle/detail/interval_tree.hpp>
#include <heddle/detail/marker_set.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <random>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>

using namespace heddle::detail;

namespace {

template <class Range>
auto as_vector(const Range& range) {
  return std::vector(range.begin(), range.end());
}

/// Sorted by address, so that a repeat shows.
std::vector<const interval*> search(const interval_tree& tree, address_range range,
                                    overlaps which) {
  std::vector<const interval*> found;
  for (const interval* at = tree.next(range, which); at != nullptr;
       at = tree.next(range, which, at)) {
    found.push_back(at);
  }
  std::sort(found.begin(), found.end());
  return found;
}

std::vector<const interval*> scan(const std::set<const interval*>& members, address_range range,
                                  overlaps which) {
  std::vector<const interval*> found;
  for (const interval* each : members) {
    const bool overlap = each->range.first < range.last && range.first < each->range.last;
    if (overlap && (each->writes || which == overlaps::all)) found.push_back(each);
  }
  return found;
}

}  // namespace

TEST_CASE("a marker set finds the member that a std::set finds") {
  // The limits lie around the sizes of a word and of a summary word. Few members leave empty words.
  for (const std::uint32_t limit : {1U, 63U, 64U, 65U, 4095U, 4096U, 4097U, 20'000U}) {
    for (const std::size_t most_members : {3U, 300U}) {
      CAPTURE(limit, most_members);
      std::mt19937 random{limit};
      marker_set<task_index> markers{limit};
      std::set<task_index> expected{task_index{}};
      markers.insert(task_index{});
      for (int step = 0; step < 1000; ++step) {
        const auto added = index_at<task_index>(random() % limit);
        markers.insert(added);
        expected.insert(added);
        if (expected.size() > most_members) {
          const auto rank = static_cast<std::ptrdiff_t>(1 + random() % (expected.size() - 1));
          const task_index removed = *std::next(expected.begin(), rank);
          markers.erase(removed);
          expected.erase(removed);
        }
        const task_index below = added == task_index{} ? added : added - 1;
        const auto anywhere = index_at<task_index>(random() % limit);
        for (const task_index asked : {added, below, anywhere, task_index{limit - 1}}) {
          REQUIRE(markers.at_or_below(asked) == *std::prev(expected.upper_bound(asked)));
        }
      }
    }
  }
}

TEST_CASE("an interval tree finds the overlaps that a scan finds") {
  // A small space gives equal starts and ranges that only touch; a large one gives sparse ranges.
  for (const std::uint64_t space : {8U, 300U, 100'000U}) {
    CAPTURE(space);
    std::mt19937_64 random{space};
    const auto random_range = [&] {
      const std::uint64_t first = random() % space;
      const std::uint64_t longest = random() % 8 == 0 ? space : 4;
      return address_range{first, first + 1 + random() % longest};
    };
    std::vector<interval> nodes(200);
    std::set<const interval*> members;
    interval_tree tree;
    for (int step = 0; step < 2000; ++step) {
      interval& node = nodes[random() % nodes.size()];
      if (members.erase(&node) != 0) {
        tree.erase(node);
      } else {
        node.range = random_range();
        node.writes = random() % 3 == 0;
        tree.insert(node);
        members.insert(&node);
      }
      const address_range asked = random_range();
      for (const overlaps which : {overlaps::all, overlaps::that_write}) {
        REQUIRE(search(tree, asked, which) == scan(members, asked, which));
      }
      REQUIRE(tree.any_overlaps(asked) == !scan(members, asked, overlaps::all).empty());
    }
    for (interval& node : nodes) {
      if (members.contains(&node)) tree.erase(node);
    }
    CHECK(tree.empty());
  }
}

TEST_CASE("a flat vector holds what a std::vector holds") {
  std::mt19937 random{1};
  flat_vector<std::string> actual;
  std::vector<std::string> expected;
  for (int step = 0; step < 1000; ++step) {
    const std::string value(random() % 40, static_cast<char>('a' + step % 26));
    const std::size_t at = random() % (expected.size() + 1);
    const auto position = expected.begin() + static_cast<std::ptrdiff_t>(at);
    if (step % 100 == 99) {
      actual.resize(2 * at, value);
      expected.resize(2 * at, value);
    } else if (step % 4 == 0 && at + 2 <= expected.size()) {
      actual.erase_range(at, 2);
      expected.erase(position, position + 2);
    } else if (step % 4 == 1 && at < expected.size()) {
      actual.push_back(actual[at]);
      expected.push_back(expected[at]);
    } else {
      actual.insert(at, value);
      expected.insert(position, value);
    }
    const flat_vector<std::string> copy = actual;
    REQUIRE(as_vector(copy) == expected);
  }
}

TEST_CASE("a flat vector aligns its elements and destroys each once") {
  struct alignas(128) element {
    std::shared_ptr<int> owner;
  };
  const auto counted = std::make_shared<int>();
  {
    flat_vector<element> elements;
    for (int count = 0; count < 100; ++count) elements.push_back({counted});
    CHECK(reinterpret_cast<std::uintptr_t>(elements.data()) % alignof(element) == 0);
    elements.truncate(10);
    CHECK(counted.use_count() == 11);
  }
  CHECK(counted.use_count() == 1);
}

TEST_CASE("compressed rows keep each row's order, made either way") {
  const std::vector<std::vector<int>> expected{{}, {3, 1, 2}, {}, {7}, {}};
  const auto gathered = compressed_rows<int>::gather(expected.size(), [](auto put) {
    put(1, 3);
    put(3, 7);
    put(1, 1);
    put(1, 2);
  });
  compressed_rows<int> appended;
  appended.reserve(expected.size(), 100);
  for (const std::vector<int>& row : expected) {
    for (const int value : row) appended.push_back(value);
    CHECK(as_vector(appended.unfinished_row()) == row);
    appended.end_row();
  }
  appended.shrink();

  REQUIRE(gathered.size() == expected.size());
  REQUIRE(appended.size() == expected.size());
  for (std::size_t row = 0; row < expected.size(); ++row) {
    CHECK(as_vector(gathered[row]) == expected[row]);
    CHECK(as_vector(appended[row]) == expected[row]);
  }
}

TEST_CASE("a hash index tells apart keys whose hashes collide") {
  constexpr std::uint32_t count = 500;
  // These hashes pick the table's last entries, so that probing wraps around.
  const auto hash_of = [](std::uint32_t key) { return ~std::uint64_t{key % 7}; };
  hash_index table;
  const auto find = [&](std::uint32_t key) {
    return table.find(hash_of(key), [key](std::uint32_t index) { return index == key; });
  };
  for (std::uint32_t key = 0; key < count; ++key) {
    REQUIRE(find(key) == no_index);
    table.insert(hash_of(key), key);
  }
  for (std::uint32_t key = 0; key < count; ++key) REQUIRE(find(key) == key);
}
