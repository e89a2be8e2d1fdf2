#include "os/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <set>
#include <string_view>

#include "os/error.h"
#include "os/file.h"

namespace roost::os {
namespace {

constexpr std::uint64_t block_size = 512;  // The unit of st_blocks on every file system.

std::vector<std::string> names_in(DIR* opened, const std::string& path) {
  if (opened == nullptr) throw_errno("list", path);
  const std::unique_ptr<DIR, decltype([](DIR* dir) { ::closedir(dir); })> folder{opened};
  std::vector<std::string> names;
  while (const dirent* entry = ::readdir(folder.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

File open_folder(int parent, const std::string& name) {
  return File{
      check(::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), "open", name)};
}

/// A folder on the way down. Only the deepest is open, so depth costs neither descriptors nor stack.
struct Level {
  std::vector<std::string> left;
  ino_t inode = 0;
};

}  // namespace

bool is_folder(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::vector<std::string> list_folder(const std::string& path) {
  DIR* folder = ::opendir(path.c_str());
  if (folder == nullptr && (errno == ENOENT || errno == ESRCH)) return {};
  return names_in(folder, path);
}

std::uint64_t measure_tree(const std::string& path) {
  const std::array<char*, 2> roots{const_cast<char*>(path.c_str()), nullptr};
  const std::unique_ptr<FTS, decltype([](FTS* fts) { ::fts_close(fts); })> walk{
      ::fts_open(roots.data(), FTS_PHYSICAL | FTS_XDEV, nullptr)};
  if (!walk) throw_errno("list", path);
  std::uint64_t bytes = 0;
  std::set<ino_t> linked;
  while (const FTSENT* entry = ::fts_read(walk.get())) {
    const struct stat* status = entry->fts_statp;
    if (entry->fts_info == FTS_F && (status->st_nlink == 1 || linked.insert(status->st_ino).second))
      bytes += status->st_blocks * block_size;
  }
  return bytes;
}

std::uint64_t remove_tree(const std::string& path) {
  std::uint64_t freed = 0;
  std::vector<Level> levels{{.left = {path}}};
  File folder;
  const auto here = [&] { return folder ? folder.fd() : AT_FDCWD; };

  while (!levels.front().left.empty()) {
    struct stat status{};
    if (levels.back().left.empty()) {
      levels.pop_back();
      folder = levels.size() > 1 ? open_folder(here(), "..") : File{};
      if (folder && (::fstat(here(), &status) != 0 || status.st_ino != levels.back().inode)) {
        errno = ESTALE;  // It was moved meanwhile, and this is somewhere else.
        throw_errno("remove", path);
      }
      check(::unlinkat(here(), levels.back().left.back().c_str(), AT_REMOVEDIR), "remove a folder of", path);
      levels.back().left.pop_back();
      continue;
    }

    const std::string& name = levels.back().left.back();
    if (::fstatat(here(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
      if (errno != ENOENT) throw_errno("remove", path);
    } else if (!S_ISDIR(status.st_mode)) {
      check(::unlinkat(here(), name.c_str(), 0), "remove a file of", path);
      freed += status.st_blocks * block_size;
    } else if (::unlinkat(here(), name.c_str(), AT_REMOVEDIR) != 0) {
      if (errno == EBUSY) throw_errno("remove a mount point in", path);  // What lies beyond it is not ours.
      if ((status.st_mode & S_IRWXU) != S_IRWXU) {
        check(::fchmodat(here(), name.c_str(), S_IRWXU, 0), "unlock a folder of", path);
      }
      folder = open_folder(here(), name);
      levels.push_back({names_in(::fdopendir(::fcntl(here(), F_DUPFD_CLOEXEC, 0)), path), status.st_ino});
      continue;
    }
    levels.back().left.pop_back();
  }
  return freed;
}

}  // namespace roost::os
