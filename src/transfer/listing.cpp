#include "transfer/listing.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <optional>

#include <fmt/core.h>

#include "os/error.h"
#include "os/tree.h"
#include "transfer/paths.h"

namespace roost::transfer {
namespace {

[[noreturn]] void refuse(int code, const std::string& why) {
  throw std::system_error{code, std::generic_category(), why};
}

std::string read_link(const std::string& path) {
  std::array<char, PATH_MAX + 1> target{};
  os::check(::readlink(path.c_str(), target.data(), PATH_MAX), "read", path);
  return target.data();
}

std::optional<Item> item_of(const std::string& source, const struct stat& status) {
  Item item{
      source, Item::Kind::file, status.st_mode & 0777, {status.st_dev, status.st_ino}, Stamp::of(status)};
  switch (status.st_mode & S_IFMT) {
    case S_IFREG: return item;
    case S_IFDIR: item.kind = Item::Kind::folder; return item;
    case S_IFLNK:
      item.kind = Item::Kind::link;
      item.target = read_link(source);
      return item;
    default: return std::nullopt;
  }
}

std::int64_t nanoseconds(const timespec& time) {
  // Unsigned, since a file may be dated to any century.
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

}  // namespace

Stamp Stamp::of(const struct stat& status) {
  return {static_cast<std::uint64_t>(status.st_size), nanoseconds(status.st_mtim),
          nanoseconds(status.st_ctim)};
}

std::string name_of(const std::string& entry, bool preserve_relative_paths) {
  std::string path = normal_path(entry);
  if (preserve_relative_paths && !leads_out(path)) return path;
  if (entry.ends_with('/') || entry.ends_with("/.") || base_name(path) == "..") return {};
  return base_name(path);
}

void Listing::add_empty(const std::string& path) {
  const std::string source = join_path(rules_.base, path);
  struct stat status{};
  if (::stat(source.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return;
  if (const auto item = item_of(source, status)) items_.try_emplace(path, *item);
}

void Listing::add(const std::string& entry) {
  try {
    add_listed(entry);
  } catch (const std::system_error& error) {
    failures_.push_back(error);
  }
}

void Listing::add_listed(const std::string& entry) {
  if (entry.empty() || entry == "/dev/null") return;
  const bool is_base = normal_path(entry).empty();
  const std::string source = is_base ? rules_.base : join_path(rules_.base, entry);
  struct stat status{};
  os::check(::stat(source.c_str(), &status), "read", source);
  const auto item = item_of(source, status);
  if (!item) refuse(EINVAL, fmt::format("'{}' is neither a file nor a folder", source));

  const std::string name = name_of(entry, rules_.preserve_relative_paths);
  if (name.empty()) {
    add_contents(*item, name, is_base ? rules_.not_in_base : std::set<std::string>{});
  } else {
    add_item(*item, name);
  }
}

void Listing::add_contents(const Item& folder, const std::string& name, const std::set<std::string>& except) {
  if (std::ranges::count(ancestors_, folder.identity) > 0) {
    refuse(ELOOP, fmt::format("'{}' leads back to a folder that holds it", folder.source));
  }
  const std::vector<std::string> members = os::list_folder(folder.source);
  ancestors_.push_back(folder.identity);
  for (const std::string& member : members) {
    if (except.contains(member) || member.starts_with(own_prefix)) continue;
    try {
      add_member(join_path(folder.source, member), join_path(name, member));
    } catch (const std::system_error& error) {
      failures_.push_back(error);
    }
    if (items_.size() > most_items) break;
  }
  ancestors_.pop_back();
}

void Listing::add_member(const std::string& source, const std::string& name) {
  struct stat status{};
  os::check(::lstat(source.c_str(), &status), "read", source);
  if (struct stat target{}; S_ISLNK(status.st_mode) && ::stat(source.c_str(), &target) == 0) {
    if (S_ISREG(target.st_mode) || (S_ISDIR(target.st_mode) && rules_.follow_folder_links)) status = target;
  }
  if (const auto item = item_of(source, status)) add_item(*item, name);
}

void Listing::add_item(const Item& item, const std::string& name) {
  const Item& first = items_.try_emplace(name, item).first->second;
  const bool folders_merge = first.kind == Item::Kind::folder && item.kind == Item::Kind::folder;
  if (first.identity != item.identity && !folders_merge) {
    refuse(EEXIST, fmt::format("'{}' and '{}' would both be named '{}'", first.source, item.source, name));
  }
  if (items_.size() > most_items) {
    refuse(E2BIG, fmt::format("'{}' is over the limit of {} files in one transfer", item.source, most_items));
  }
  if (item.kind == Item::Kind::folder) add_contents(item, name, {});
}

}  // namespace roost::transfer
