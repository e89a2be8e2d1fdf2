#include "transfer/delivery.h"

#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include <fmt/core.h>

#include "os/error.h"
#include "os/sync.h"
#include "transfer/copy.h"
#include "transfer/paths.h"

namespace roost::transfer {
namespace {

namespace fs = std::filesystem;

/// Jobs on several machines may deliver into one folder.
std::string hidden_name() {
  std::uint64_t random = 0;
  os::check(::getrandom(&random, sizeof random, 0), "getrandom");
  return fmt::format("{}{:016x}", own_prefix, random);
}

/// Where a chain of links ends, whether or not anything is there.
std::string through_links(fs::path path) {
  constexpr int longest_chain = 40;
  for (int i = 0; i < longest_chain; ++i) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / target;
  }
  errno = ELOOP;
  os::throw_errno("write", path.native());
}

/// A rename would destroy a device or a pipe.
void check_replaceable(const std::string& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) < 0 || S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)) return;
  errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
  os::throw_errno("replace", path);
}

}  // namespace

Delivery::~Delivery() {
  for (const auto& [destination, hidden] : hidden_) ::unlink(hidden.c_str());
}

void Delivery::add(const Item& item, const std::string& destination) {
  try {
    prepare(item, destination);
  } catch (const std::system_error& error) {
    failures_.push_back(error);
  }
}

void Delivery::prepare(const Item& item, const std::string& destination) {
  // Such as a link that the job made to its own data at home.
  if (std::error_code missing; fs::equivalent(item.source, destination, missing)) return;
  const std::string path = item.kind == Item::Kind::link ? destination : through_links(destination);
  if (path == "/dev/null") return;
  if (item.kind == Item::Kind::folder) return make_folder(path, item.mode);

  check_replaceable(path);
  if (hidden_.contains(path)) {
    throw std::system_error{EEXIST, std::generic_category(),
                            fmt::format("two outputs would both become '{}'", path)};
  }
  const std::string folder = parent_path(path);
  make_folder(folder, 0777);
  const std::string hidden = join_path(folder, hidden_name());
  try {
    bytes_ += copy_item(item, hidden, path);
  } catch (const std::system_error&) {
    ::unlink(hidden.c_str());
    throw;
  }
  hidden_.emplace(path, hidden);
  changed_folders_.insert(folder);
}

void Delivery::make_folder(const std::string& path, mode_t mode) {
  for (const std::string& made : make_folders(path, mode)) changed_folders_.insert(parent_path(made));
}

std::uint64_t Delivery::finish() {
  std::vector<std::string> copies;
  for (const auto& [destination, hidden] : hidden_) {
    if (std::error_code ignored; !fs::is_symlink(hidden, ignored)) copies.push_back(hidden);
  }
  os::sync_paths(copies);

  std::erase_if(hidden_, [&](const auto& file) {
    if (std::rename(file.second.c_str(), file.first.c_str()) == 0) return true;
    const int code = errno;
    failures_.emplace_back(code, std::generic_category(), fmt::format("replace '{}'", file.first));
    return false;
  });
  os::sync_paths(std::vector<std::string>{changed_folders_.begin(), changed_folders_.end()});
  if (!failures_.empty()) throw std::system_error{failures_.front()};
  return bytes_;
}

}  // namespace roost::transfer
