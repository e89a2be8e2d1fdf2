#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace roost::os {

struct EmbeddedFile {
  std::string_view name, content;
};

/// The files that roost_embed() of cmake/Targets.cmake has laid out at this symbol.
inline std::vector<EmbeddedFile> embedded_files(const char* symbol) {
  std::vector<EmbeddedFile> files;
  for (const char* next = symbol; *next != '\0';) {
    const std::string_view name = next;
    next += name.size() + 1;
    std::uint32_t size = 0;
    std::memcpy(&size, next, sizeof size);
    next += sizeof size;
    files.push_back({name, {next, size}});
    next += size;
  }
  return files;
}

}  // namespace roost::os
