#include "keeper/folders.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <ranges>

#include <fmt/core.h>

#include "os/error.h"
#include "os/tree.h"

namespace roost::keeper {
namespace {

constexpr mode_t private_mode = 0700;
constexpr off_t one_block = 4096;

/// Other supervisors take from the same list, and only one rename of each name succeeds.
bool take_spare(const std::string& spares, const std::string& folder) {
  return std::ranges::any_of(os::list_folder(spares), [&](const std::string& name) {
    return std::rename(fmt::format("{}/{}", spares, name).c_str(), folder.c_str()) == 0;
  });
}

/// The job may have changed it, made it grow, or put a link in its place.
bool is_as_new(const std::string& folder) {
  struct stat status{};
  return ::lstat(folder.c_str(), &status) == 0 && status.st_mode == (S_IFDIR | private_mode) &&
         status.st_size <= one_block;
}

std::uint64_t keep_as_spares(const launch::RunRecord& record) {
  std::uint64_t bytes = 0;
  ::mkdir(record.spares().c_str(), private_mode);
  for (int number = 0; const std::string& folder : record.folders() | std::views::reverse) {
    for (const std::string& name : os::list_folder(folder))
      bytes += os::remove_tree(fmt::format("{}/{}", folder, name));
    std::rename(folder.c_str(),
                fmt::format("{}/{}.{}", record.spares(), record.state().run(), number++).c_str());
  }
  return bytes;
}

}  // namespace

void make_folders(const launch::RunRecord& record) {
  for (const std::string& folder : record.folders()) {
    os::remove_tree(folder);  // A power cut may have left it, and taken the record that named it.
    if (!take_spare(record.spares(), folder))
      os::check(::mkdir(folder.c_str(), private_mode), "mkdir", folder);
  }
}

std::uint64_t remove_folders(const launch::RunRecord& record) {
  std::uint64_t bytes = 0;
  try {
    if (!record.spares().empty() && std::ranges::all_of(record.folders(), is_as_new))
      bytes = keep_as_spares(record);
    for (const std::string& folder : record.folders()) bytes += os::remove_tree(folder);
  } catch (const std::exception& error) {
    fmt::print(stderr, "run {}: {}\n", record.state().run(), error.what());
  }
  return bytes;
}

}  // namespace roost::keeper
