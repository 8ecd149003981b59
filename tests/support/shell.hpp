#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>

#include <catch2/catch_test_macros.hpp>

namespace shell {

inline std::string read_file(const std::filesystem::path& path) {
  std::ifstream file{path, std::ios::binary};
  if (!file) throw std::runtime_error{"cannot open " + path.string()};
  return {std::istreambuf_iterator<char>{file}, std::istreambuf_iterator<char>{}};
}

struct result {
  int status;
  std::string out;
  std::string err;
};

/// Runs `command` in a new folder. `input` is its standard input, and also the file `input.dot`.
inline result run(const std::string& command, const std::string& input = {}) {
  std::string folder = (std::filesystem::temp_directory_path() / "heddle-XXXXXX").string();
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error{"cannot make " + folder};
  std::ofstream{folder + "/input.dot", std::ios::binary} << input;
  const std::string line = "cd '" + folder + "' && (" + command + ") <input.dot >out 2>err";
  const int status = std::system(line.c_str());
  result outcome{WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(folder + "/out"),
                 read_file(folder + "/err")};
  std::filesystem::remove_all(folder);
  return outcome;
}

inline void need_graphviz() {
  if (run("for p in dot gc acyclic tred gvpr; do command -v $p || exit 1; done").status != 0) {
    SKIP("Graphviz is not installed");
  }
}

}  // namespace shell
