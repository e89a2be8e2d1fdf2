#include "config/pool_tag.h"

#include <filesystem>

#include <fmt/core.h>

#include "os/file.h"
#include "os/sync.h"

namespace roost::config {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t bytes_of_pin = 4;

std::string file_of(const Home& home) { return home.path() + "/pool-tag"; }

}  // namespace

std::string pool_tag(const Home& home) {
  std::error_code out_of_reach;
  return fs::exists(file_of(home), out_of_reach) ? os::read_file(file_of(home)) : "";
}

void set_pool_tag(const Home& home, std::string_view pin) {
  std::string tag = "-";
  for (const char byte : pin.substr(0, bytes_of_pin))
    tag += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  os::replace_file(file_of(home), tag, 0644);
}

void clear_pool_tag(const Home& home) { fs::remove(file_of(home)); }

}  // namespace roost::config
