// prelude.hpp makes a `__shared__` variable thread-local, and puts an ABI tag in its symbol's name.

#include "shared_memory.hpp"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include "runtime.hpp"

namespace sim::detail {
namespace {

constexpr int shared_pattern = 0xCD;

/// A range of the program's thread-local storage.
struct shared_variable {
  std::size_t offset = 0;
  std::size_t bytes = 0;
};

template <class T>
std::span<const T> table_at(const char* file, std::size_t offset, std::size_t count) {
  return {reinterpret_cast<const T*>(file + offset), count};
}

std::vector<shared_variable> tagged_variables(const char* file) {
  const Elf64_Ehdr& header = table_at<Elf64_Ehdr>(file, 0, 1).front();
  const auto sections = table_at<Elf64_Shdr>(file, header.e_shoff, header.e_shnum);
  std::vector<shared_variable> found;
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_SYMTAB) {
      continue;
    }
    const char* names = file + sections[section.sh_link].sh_offset;
    for (const Elf64_Sym& symbol :
         table_at<Elf64_Sym>(file, section.sh_offset, section.sh_size / sizeof(Elf64_Sym))) {
      if (ELF64_ST_TYPE(symbol.st_info) == STT_TLS &&
          std::strstr(names + symbol.st_name, "B10sim_shared") != nullptr) {
        found.push_back({symbol.st_value, symbol.st_size});
      }
    }
  }
  return found;
}

std::vector<shared_variable> read_shared_variables() {
  std::vector<shared_variable> found;
  const int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return found;
  }
  const auto bytes = static_cast<std::size_t>(lseek(file, 0, SEEK_END));
  void* contents = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (contents != MAP_FAILED) {
    found = tagged_variables(static_cast<const char*>(contents));
    munmap(contents, bytes);
  }
  return found;
}

// The program itself is the first object that the loader lists.
std::byte* find_thread_storage() {
  void* storage = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* out) {
        *static_cast<void**>(out) = object->dlpi_tls_data;
        return 1;
      },
      static_cast<void*>(&storage));
  return static_cast<std::byte*>(storage);
}

}  // namespace

void scribble_shared_memory() {
  static const auto* const variables = [] {
    const inside_scope scope;
    return new std::vector<shared_variable>{read_shared_variables()};
  }();
  thread_local std::byte* const storage = find_thread_storage();
  for (const shared_variable& variable : *variables) {
    std::memset(storage + variable.offset, shared_pattern, variable.bytes);
  }
}

}  // namespace sim::detail
