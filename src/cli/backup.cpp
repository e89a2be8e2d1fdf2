#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "client/pool.h"
#include "config/address.h"
#include "model/backup_seal.h"
#include "os/error.h"
#include "os/sync.h"
#include "text/printable.h"
#include "text/quantities.h"

namespace roost::cli {
namespace {

namespace fs = std::filesystem;

/// A private file that takes the target's place once it is whole, and otherwise leaves no trace.
class Draft {
 public:
  explicit Draft(const fs::path& target)
      : target_{target}, path_{target.parent_path() / ".roost-backup-XXXXXX"} {
    file_ = os::File{
        os::check(::mkostemp(path_.data(), O_CLOEXEC), "cannot write in", target.parent_path().c_str())};
  }
  Draft(const Draft&) = delete;
  ~Draft() {
    if (!path_.empty()) ::unlink(path_.c_str());
  }

  void reserve(off_t bytes) {
    errno = ::posix_fallocate(file_.fd(), 0, bytes);
    if (errno != 0 && errno != EOPNOTSUPP && errno != EINVAL)
      os::throw_errno("make room for", target_.c_str());
  }

  /// Returns the size.
  off_t commit_copy_of(const os::File& source) {
    constexpr std::size_t piece_size = 1 << 20;
    off_t size = 0;
    for (std::string piece; !(piece = os::read_all(source.fd(), piece_size)).empty();
         size += std::ssize(piece))
      os::write_all(file_.fd(), piece, target_.c_str());
    os::check(::ftruncate(file_.fd(), size), "truncate", target_.c_str());
    os::check(::fsync(file_.fd()), "sync", target_.c_str());
    os::check(::rename(path_.c_str(), target_.c_str()), "replace", target_.c_str());
    path_.clear();
    os::sync_paths(std::vector<std::string>{target_.parent_path()});
    return size;
  }

 private:
  fs::path target_;
  std::string path_;
  os::File file_;
};

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

bool is_backup(const fs::path& path) {
  const os::File file{path, O_RDONLY};
  return ::lseek(file.fd(), -backup_trailer_size, SEEK_END) >= 0 &&
         os::read_all(file.fd()).starts_with(backup_seal);
}

/// A link stays a link, and nothing is ever replaced but a backup or an empty file.
fs::path target_of(const Arguments& arguments, const Home& home) {
  if (arguments.operands().size() != 1 || arguments.operands().front().empty())
    throw arguments.misuse("name the one file to write");
  const std::string_view typed = arguments.operands().front();
  fs::path target = fs::weakly_canonical(fs::absolute(typed));
  if (typed == "-" || !target.has_filename() || (fs::exists(target) && !fs::is_regular_file(target)))
    throw arguments.misuse(fmt::format("a backup goes to an ordinary file, which {} is not", quote(typed)));
  if (is_within(target, fs::weakly_canonical(home.state())) ||
      target == fs::weakly_canonical(home.config_file()))
    throw arguments.misuse(fmt::format("{} is among the pool's own files", quote(typed)));
  if (fs::exists(target) && !fs::is_empty(target) && !is_backup(target))
    throw std::runtime_error{fmt::format("{} exists, and is not a backup; name another file", quote(typed))};
  return target;
}

std::string next_address(const Arguments& arguments) {
  const auto typed = arguments.value("move-to");
  if (!typed) return "";
  const auto refusal = [&](std::string_view why) {
    return std::runtime_error{
        fmt::format("--move-to takes the new controller's HOST:PORT, not {}: {}", quote(*typed), why)};
  };
  try {
    const config::Address address = config::parse_address(*typed);
    if (address.is_wildcard() || address.port == 0) throw refusal("no node could dial that");
    return address.text();
  } catch (const std::invalid_argument& error) {
    throw refusal(error.what());
  }
}

/// In the system pool we are root, and the daemon is not: it must not have us hand out some other file.
os::File open_snapshot(const std::string& path, const Home& home) {
  os::File file{path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK};
  struct stat snapshot{}, folder{};
  os::check(::fstat(file.fd(), &snapshot), "stat", path);
  os::check(::stat(home.path().c_str(), &folder), "stat", home.path());
  if (!S_ISREG(snapshot.st_mode) || (home.is_shared() && snapshot.st_uid != folder.st_uid))
    throw std::runtime_error{fmt::format("'{}' is not a file of the daemon's", path)};
  return file;
}

/// The daemon removes the snapshot when we hang up.
os::File take_snapshot(client::Pool& pool, const std::string& moves_to) {
  protocol::Request request;
  request.mutable_backup()->set_next_address(moves_to);
  return open_snapshot(pool.call(request).backup(), pool.home());
}

/// `size` is that of a backup of a moment ago.
off_t move_pool(client::Pool& pool, const fs::path& target, const std::string& moves_to, off_t size) {
  constexpr off_t growth = 256 << 10;
  Draft draft{target};
  draft.reserve(size + growth);
  const os::File snapshot = take_snapshot(pool, moves_to);
  try {
    return draft.commit_copy_of(snapshot);
  } catch (const std::system_error& error) {
    throw std::runtime_error{
        fmt::format("{}\nThe move has begun, and the file is from before that. Repeat the command, with "
                    "another file if need be.",
                    error.what())};
  }
}

int backup(const Arguments& arguments) {
  client::Pool pool;
  if (pool.home().is_shared() && ::geteuid() != 0)
    throw std::runtime_error{
        "a backup holds the pool's keys and everyone's environment, so only root may take one"};
  const fs::path target = target_of(arguments, pool.home());
  const std::string moves_to = next_address(arguments);
  // A move cannot be taken back, so an ordinary backup first shows that the file can be written.
  Draft draft{target};
  off_t size = draft.commit_copy_of(take_snapshot(pool, ""));
  if (!moves_to.empty()) size = move_pool(pool, target, moves_to, size);

  if (arguments.has("json")) {
    fmt::print(
        "{}\n",
        Json::object({{"file", target.string()}, {"size", size}, {"moves_to", Json::unless_empty(moves_to)}})
            .text());
    return 0;
  }
  fmt::print("Wrote {} ({}). It holds the pool's keys, so keep it private.\n",
             text::printable(target.string()), text::format_size(size, text::SizeUnit::byte));
  if (!moves_to.empty()) {
    fmt::print(
        "This controller changes nothing from now on, and running jobs carry on. The nodes will look for the "
        "pool\n"
        "at {}. Copy the file to that machine, and run there:\n\n{}roost restore {}\n",
        moves_to, pool.home().is_shared() ? "sudo " : "",
        text::printable_shell_word(target.filename().string()));
  }
  return 0;
}

constexpr Flag flags[] = {
    {"move-to", "HOST:PORT", "Stop this controller for good, and tell the nodes where the next will listen",
     0, "move to"},
    json_flag,
};

constexpr Example examples[] = {
    {"roost backup pool.backup", "A copy, in case this machine is lost"},
    {"roost backup pool.backup --move-to newhead:9620", "Move the controller; then `roost restore` there"},
};

}  // namespace

constexpr Command backup_command{
    .name = "backup",
    .elsewhere = "dump export snapshot save migrate move",
    .summary = "Write the whole pool to one file, or move its controller",
    .operands = "FILE",
    .description =
        "The file holds the queue, the history, the nodes, the pool's keys and roost.conf, as of one "
        "moment. Jobs carry on meanwhile. Only you can read it, and it appears whole or not at all.\n"
        "Run it on the controller; in the system pool, as root.",
    .flags = flags,
    .examples = examples,
    .run = backup,
};

}  // namespace roost::cli
