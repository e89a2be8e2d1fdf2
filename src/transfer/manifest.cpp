#include "transfer/manifest.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <ctime>

#include <fmt/core.h>

#include "os/error.h"
#include "os/file.h"
#include "transfer/paths.h"

namespace roost::transfer {
namespace {

constexpr std::time_t coarsest_tick_seconds = 2;

std::string take_field(std::string_view& fields) {
  std::string field{fields.substr(0, fields.find('\0'))};
  fields.remove_prefix(std::min(field.size() + 1, fields.size()));
  return field;
}

}  // namespace

void Manifest::load(const std::string& path) {
  const std::string content = os::read_file(path);
  for (std::string_view fields = content; !fields.empty();) {
    std::string name = take_field(fields);
    fingerprints_.emplace(std::move(name), take_field(fields));
  }
}

void Manifest::save(const std::string& path) const {
  std::string content;
  for (const auto& [name, print] : fingerprints_)
    content.append(name).append(1, '\0').append(print).append(1, '\0');
  os::write_file(path, content, 0600);
}

void Manifest::note(const std::string& name) {
  // No two files get one time, so `cp -p` of one input over another shows too.
  const timespec earlier{std::time(nullptr) - coarsest_tick_seconds, static_cast<long>(fingerprints_.size())};
  const std::array times{earlier, earlier};
  const std::string path = join_path(scratch_, name);
  os::check(::utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW), "set the time of", path);
  fingerprints_[name] = fingerprint(name);
}

bool Manifest::mentions(const std::string& name) const {
  const auto within = fingerprints_.lower_bound(name + '/');
  return fingerprints_.contains(name) ||
         (within != fingerprints_.end() && within->first.starts_with(name + '/'));
}

bool Manifest::is_unchanged(const std::string& name) const {
  const auto found = fingerprints_.find(name);
  return found != fingerprints_.end() && found->second == fingerprint(name);
}

std::string Manifest::fingerprint(const std::string& name) const {
  struct stat status{};
  if (::lstat(join_path(scratch_, name).c_str(), &status) < 0) return "gone";
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

}  // namespace roost::transfer
