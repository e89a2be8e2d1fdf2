#include "keeper/folders.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include <fmt/core.h>

#include "keeper/complain.h"
#include "os/error.h"
#include "os/file.h"
#include "os/tree.h"

namespace roost::keeper {
namespace {

constexpr mode_t folder_mode = 0700, file_mode = 0600, script_mode = 0700;
constexpr off_t one_block = 4096;

/// Other supervisors take from the same list, and only one rename of each name succeeds.
bool take_spare(const std::string& spares, const std::string& folder) {
  return std::ranges::any_of(os::list_folder(spares), [&](const std::string& name) {
    return std::rename(fmt::format("{}/{}", spares, name).c_str(), folder.c_str()) == 0;
  });
}

/// Access control lists and the like. A security module's label is the same for all, and does not count.
bool has_own_attributes(const std::string& path) {
  std::array<char, 256> names;
  const ssize_t size = ::llistxattr(path.c_str(), names.data(), names.size());
  if (size <= 0) return size < 0 && errno == ERANGE;
  const std::string_view listed{names.data(), static_cast<std::size_t>(size)};
  return listed.find("system.") != std::string_view::npos || listed.find("user.") != std::string_view::npos;
}

/// Whether it is one of the launch's own. The job may have changed it, made it grow, or put a link in its
/// place.
bool is_as_made(const launch::Launch& launch, const std::string& path) {
  const bool is_folder = std::ranges::count(launch.folders(), path) > 0;
  if (!is_folder && std::ranges::count(launch.files(), path, &launch::Launch::File::path) == 0) return false;
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0 || status.st_uid != ::geteuid() || has_own_attributes(path))
    return false;
  return is_folder ? status.st_mode == (S_IFDIR | folder_mode) && status.st_size <= one_block
                   : status.st_mode == (S_IFREG | file_mode) && status.st_nlink == 1;
}

std::uint64_t clear(const launch::Launch& launch, const std::string& folder) {
  std::uint64_t bytes = 0;
  for (const std::string& name : os::list_folder(folder)) {
    const std::string path = fmt::format("{}/{}", folder, name);
    const bool is_folder = std::ranges::count(launch.folders(), path) > 0;
    if (!is_as_made(launch, path) || (is_folder && !os::list_folder(path).empty()))
      bytes += os::remove_tree(path);
  }
  return bytes;
}

}  // namespace

void make_folders(const launch::Launch& launch) {
  for (const std::string& folder : launch.folders()) {
    const std::string& first = launch.folders(0);
    const bool is_inside = folder.starts_with(first + '/');
    if (!is_inside)
      os::remove_tree(folder);  // A power cut may have left it, and taken the record that named it.
    if (folder == first && take_spare(launch.spares(), folder)) continue;
    if (::mkdir(folder.c_str(), folder_mode) != 0 && !(is_inside && errno == EEXIST))
      os::throw_errno("mkdir", folder);
  }
  for (const auto& file : launch.files()) {
    const mode_t mode = file.content().starts_with("#!") ? script_mode : file_mode;  // It may call itself.
    // Not O_TRUNC, after which ext4 would write the file out when it is closed.
    const os::File opened{file.path(), O_WRONLY | O_CREAT | O_NOFOLLOW, mode};
    os::write_all(opened.fd(), file.content(), file.path());
    if (::lseek(opened.fd(), 0, SEEK_END) == std::ssize(file.content())) continue;
    os::check(::ftruncate(opened.fd(), std::ssize(file.content())), "truncate", file.path());
  }
}

std::optional<std::string> overlong_temporary_folder(const launch::Launch& launch,
                                                     const launch::Program& program) {
  constexpr std::size_t longest = 75;  // Python's multiprocessing adds 32 bytes.
  for (const std::string& folder : launch.folders()) {
    if (folder.size() > longest && std::ranges::count(program.environment(), "TMPDIR=" + folder) > 0)
      return folder;
  }
  return std::nullopt;
}

launch::Program with_value_replaced(launch::Program program, const std::string& from, const std::string& to) {
  for (std::string& entry : *program.mutable_environment()) {
    const std::size_t value = entry.find('=') + 1;
    if (std::string_view{entry}.substr(value) == from) entry.replace(value, from.size(), to);
  }
  return program;
}

std::uint64_t put_away_folders(const launch::Launch& launch) {
  std::uint64_t bytes = 0;
  try {
    if (!launch.folders().empty() && is_as_made(launch, launch.folders(0))) {
      bytes = clear(launch, launch.folders(0));
      const std::string spare = fmt::format("{}/{}", launch.spares(), launch.run());
      const auto move_aside = [&] { return std::rename(launch.folders(0).c_str(), spare.c_str()) == 0; };
      const bool is_aside =
          move_aside() || (::mkdir(launch.spares().c_str(), folder_mode) == 0 && move_aside());
      const auto is_within = [&](const std::string& folder) {
        return folder.starts_with(launch.folders(0) + '/');
      };
      if (is_aside && std::all_of(launch.folders().begin() + 1, launch.folders().end(), is_within))
        return bytes;
    }
  } catch (const std::exception& error) {
    complain(error);
  }
  return bytes + remove_folders(launch.folders());
}

std::uint64_t remove_folders(const google::protobuf::RepeatedPtrField<std::string>& folders) {
  std::uint64_t bytes = 0;
  for (const std::string& folder : folders) {
    try {
      bytes += os::remove_tree(folder);
    } catch (const std::exception& error) {
      complain(error);
    }
  }
  return bytes;
}

}  // namespace roost::keeper
