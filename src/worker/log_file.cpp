#include "worker/log_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "eventlog/reader.h"
#include "os/error.h"
#include "os/file.h"

namespace roost::worker {
namespace {

constexpr std::size_t piece_size = std::size_t{256} << 10;

/// A log that is open for appending.
class Appender {
 public:
  Appender(const std::string& path, mode_t umask)
      : path_{path}, file_{path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY, 0666 & ~umask} {
    struct stat status{};
    os::check(::fstat(file_.fd(), &status), "stat", path_);
    if (S_ISREG(status.st_mode)) result_ = {static_cast<std::uint64_t>(status.st_size), status.st_dev};
  }

  bool is_file() const { return result_.volume.has_value(); }
  std::uint64_t end() const { return result_.end; }

  /// One write unless the disk fills, so that other writers' records never land inside ours.
  void write(std::string_view records) {
    for (std::string_view rest = records; !rest.empty();) {
      const ssize_t count = os::uninterrupted([&] { return ::write(file_.fd(), rest.data(), rest.size()); });
      if (count < 0) fail_after(records.substr(0, records.size() - rest.size()));
      rest.remove_prefix(count);
      if (is_file()) result_.end = ::lseek(file_.fd(), 0, SEEK_CUR);
    }
  }

  Appended close() {
    os::check(::close(file_.release()), "write", path_);  // NFS reports a full disk only now.
    return result_;
  }

 private:
  [[noreturn]] void fail_after(std::string_view written) {
    const int code = errno == EAGAIN ? EPIPE : errno;  // Nobody waits for a pipe's slow reader.
    if (is_file() && !written.empty()) take_back_torn_record(written);
    errno = code;
    os::throw_errno("write", path_);
  }

  void take_back_torn_record(std::string_view written) {
    constexpr std::string_view boundary = "\n...\n";
    const std::size_t last = written.rfind(boundary);
    const std::size_t torn = written.size() - (last == std::string_view::npos ? 0 : last + boundary.size());
    const off_t size = ::lseek(file_.fd(), 0, SEEK_END);
    if (std::cmp_equal(size, result_.end)) {
      os::check(::ftruncate(file_.fd(), size - static_cast<off_t>(torn)), "truncate", path_);
    }
  }

  const std::string& path_;
  os::File file_;
  Appended result_;
};

/// A log that is open for finding out how far an earlier attempt got.
class Inspector {
 public:
  Inspector(const std::string& path, std::uint64_t size)
      : path_{path}, file_{path, O_RDONLY | O_NONBLOCK}, size_{size} {}

  /// Drops the records that are in the log already. Other writers' records may stand between them.
  void drop_written(Backlog& backlog, std::uint64_t offset) const {
    // A log that opens with one of these records was made anew for it. The offset, and the records before
    // that one, belong to the file that was there earlier.
    eventlog::Reader opening;
    opening.feed(read(0, piece_size));
    const auto first = opening.next();
    if ((first && backlog.skip_to(*first)) || offset > size_) offset = 0;

    eventlog::Reader reader;
    for (; offset < size_ && !backlog.empty(); offset += piece_size) {
      std::string piece = read(offset, piece_size);
      // A record that lacks only its last newline would do for the reader, but we must finish it.
      if (offset + piece.size() >= size_ && piece.ends_with('.')) piece.pop_back();
      reader.feed(piece);
      while (const auto record = reader.next()) {
        if (backlog.starts_with(*record)) backlog.pop();
      }
    }
  }

  /// How many bytes of the record the log ends with.
  std::size_t torn_length(std::string_view record) const {
    const std::size_t length = std::min<std::uint64_t>(size_, record.size());
    const std::string tail = (length < record.size() ? "\n" : "") + read(size_ - length, length);
    for (std::size_t end = tail.find('\n'); end != std::string::npos; end = tail.find('\n', end + 1)) {
      const std::string_view last_lines = std::string_view{tail}.substr(end + 1);
      if (eventlog::begins_with(record, last_lines)) return last_lines.size();
    }
    return 0;
  }

 private:
  std::string read(std::uint64_t offset, std::size_t length) const {
    os::check(::lseek(file_.fd(), static_cast<off_t>(offset), SEEK_SET), "seek in", path_);
    return os::read_all(file_.fd(), length, path_);
  }

  const std::string& path_;
  os::File file_;
  std::uint64_t size_;
};

}  // namespace

Appended append_entries(const std::string& path, std::span<const Entry> entries,
                        std::optional<std::uint64_t> doubtful_from) {
  Appender log{path, entries.front()->umask()};
  Backlog backlog{entries};
  std::size_t torn = 0;
  if (doubtful_from && log.end() > 0) {
    const Inspector inspector{path, log.end()};
    inspector.drop_written(backlog, *doubtful_from);
    torn = inspector.torn_length(backlog.front());
  }

  std::string piece;
  while (!backlog.empty()) {
    piece.append(backlog.front(), std::exchange(torn, 0));
    backlog.pop();
    if (piece.size() < piece_size && !backlog.empty()) continue;
    log.write(piece);
    piece.clear();
  }
  return log.close();
}

}  // namespace roost::worker
