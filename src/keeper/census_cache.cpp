#include "keeper/census_cache.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string>
#include <utility>

#include <fmt/core.h>

namespace roost::keeper {
namespace {

constexpr std::size_t most_members = 100;  // Each takes two descriptors.

os::File open_if_there(const std::string& path) {
  return os::File{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
}

os::File open_children(pid_t pid) { return open_if_there(fmt::format("/proc/{0}/task/{0}/children", pid)); }

/// What a short file says now. It is empty if its process has gone.
class Line {
 public:
  explicit Line(const os::File& file) {
    text_.at(std::max<ssize_t>(::pread(file.fd(), text_.data(), text_.size() - 1, 0), 0)) = '\0';
  }

  /// The number that stands so many words after the last `mark`.
  std::optional<std::int64_t> number(char mark, int words) const {
    const char* at = std::strrchr(text_.data(), mark);
    for (; at != nullptr && words > 0; --words) at = std::strchr(at + 1, ' ');
    return at != nullptr ? std::optional{std::strtoll(at, nullptr, 10)} : std::nullopt;
  }

  bool lists_only(const std::vector<pid_t>& known) const {
    char* end = nullptr;
    for (const char* at = text_.data();; at = end) {
      const auto pid = static_cast<pid_t>(std::strtol(at, &end, 10));
      if (end == at) return true;
      if (std::ranges::count(known, pid) == 0) return false;
    }
  }

 private:
  std::array<char, 1024> text_;
};

}  // namespace

const Family::Census* CensusCache::glance() {
  if (!load_) load_ = open_if_there("/proc/loadavg");
  const std::optional<std::int64_t> latest_pid = Line{load_}.number(' ', 0);
  const bool anyone_forked = !latest_pid || *latest_pid != std::exchange(latest_pid_, *latest_pid);
  if (members_.empty() || (anyone_forked && !Line{own_children_}.lists_only(census_.processes)))
    return nullptr;

  census_.resident_kib = 0;
  for (const Member& member : members_) {
    // Fields 20 and 24 of proc(5). The bracket ends the second.
    const Line status{member.status};
    const std::optional<std::int64_t> threads = status.number(')', 18), pages = status.number(')', 22);
    if (!pages) return nullptr;
    // Each thread has a list of children of its own.
    if (anyone_forked && (threads > 1 || !Line{member.children}.lists_only(census_.processes)))
      return nullptr;
    census_.resident_kib += *pages * ::getpagesize() / 1024;
  }
  return &census_;
}

const Family::Census& CensusCache::remember(Family::Census census) {
  if (census.processes != census_.processes) members_.clear();
  census_ = std::move(census);
  if (!members_.empty() || census_.processes.size() > most_members) return census_;
  if (!own_children_) own_children_ = open_children(::getpid());
  members_.reserve(census_.processes.size());
  for (const pid_t pid : census_.processes)
    members_.push_back({open_if_there(fmt::format("/proc/{}/stat", pid)), open_children(pid)});
  return census_;
}

}  // namespace roost::keeper
