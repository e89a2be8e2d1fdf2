#include "dagman/side_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "os/error.h"
#include "os/file.h"
#include "os/sync.h"

namespace roost::dagman {
namespace {

/// Writing the whole journal takes time in proportion to the DAG.
constexpr Duration pause_after_failure = std::chrono::seconds{2};

std::error_code write(const std::string& path, int flags, std::string_view text, Durability durability) try {
  const os::File file{path, flags | O_WRONLY | O_CREAT | O_NONBLOCK | O_NOCTTY, 0666};
  os::write_all(file.fd(), text, path);
  if (durability == Durability::synced) os::check(::fdatasync(file.fd()), "sync", path);
  return {};
} catch (const std::system_error& error) {
  return error.code();
}

}  // namespace

std::error_code append_to_file(const std::string& path, std::string_view text, Durability durability) {
  return text.empty() ? std::error_code{} : write(path, O_APPEND, text, durability);
}

std::error_code rewrite_file(const std::string& path, std::string_view text, Durability durability) try {
  // Such as /dev/null, or a link that is meant to stay one.
  if (struct stat status{}; ::lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    return write(path, O_TRUNC, text, Durability::cached);
  const std::string draft = path + ".tmp";
  if (const std::error_code error = write(draft, O_TRUNC, text, durability)) {
    ::unlink(draft.c_str());
    return error;
  }
  os::check(std::rename(draft.c_str(), path.c_str()), "rename", draft);
  if (durability == Durability::synced) os::sync_paths(std::array{path.substr(0, path.rfind('/') + 1) + '.'});
  return {};
} catch (const std::system_error& error) {
  return error.code();
}

std::error_code Journal::record(const dag::Progress& progress, const Effects& effects, Time now) {
  if (is_whole_) {
    std::string lines = effects.has_new_status ? dag::status_line(progress) : "";
    for (const dag::NodeIndex node : effects.changed)
      lines += dag::node_line(dag_.nodes[node].name, progress.nodes[node]);
    if (lines.empty()) return {};
    // A script's parent may have made a deleted file again, with its one line.
    struct stat status{};
    is_whole_ =
        ::stat(path_.c_str(), &status) == 0 && static_cast<std::size_t>(status.st_size) >= size_ &&
        !append_to_file(path_, lines, effects.has_new_status ? Durability::synced : Durability::cached);
    size_ += lines.size();
    if (is_whole_) return {};
  }
  if (now < next_attempt_ && !effects.has_new_status) return {};
  const std::string text = dag::progress_text(progress, dag_);
  const std::error_code error = rewrite_file(path_, text, Durability::synced);
  is_whole_ = !error;
  size_ = text.size();
  if (error) next_attempt_ = now + pause_after_failure;
  return error;
}

}  // namespace roost::dagman
