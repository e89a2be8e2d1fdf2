#include "transfer/delivery.h"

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

void Delivery::add(const Item& item, const Fill& fill, const std::string& destination) {
  try {
    prepare(item, fill, destination);
  } catch (const std::system_error& error) {
    failures_.push_back(error);
  }
}

void Delivery::prepare(const Item& item, const Fill& fill, const std::string& destination) {
  // Such as a link that the job made to its own data at home.
  if (std::error_code missing; !item.source.empty() && fs::equivalent(item.source, destination, missing))
    return;
  struct stat status{};
  const bool is_taken = ::lstat(destination.c_str(), &status) == 0;
  const std::string path =
      is_taken && item.kind != Item::Kind::link ? through_links(destination) : destination;
  if (path == "/dev/null") return;
  if (item.kind == Item::Kind::folder) return make_folder(path, item.mode);

  if (is_taken) check_replaceable(path);
  if (hidden_.contains(path)) {
    throw std::system_error{EEXIST, std::generic_category(),
                            fmt::format("two outputs would both become '{}'", path)};
  }
  const std::string folder = parent_path(path);
  if (!changed_folders_.contains(folder)) make_folder(folder, 0777);
  const std::string hidden = join_path(folder, fmt::format("{}-{}", hidden_stem_, hidden_.size()));
  try {
    bytes_ += make_item(item, fill, hidden, path);
  } catch (const std::exception&) {
    ::unlink(hidden.c_str());
    throw;
  }
  hidden_.emplace(path, hidden);
  if (item.kind == Item::Kind::file) unsynced_.push_back(hidden);
  changed_folders_.insert(folder);
}

void Delivery::make_folder(const std::string& path, mode_t mode) {
  for (const std::string& made : make_folders(path, mode)) changed_folders_.insert(parent_path(made));
}

std::uint64_t Delivery::finish() {
  os::sync_paths(unsynced_);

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
