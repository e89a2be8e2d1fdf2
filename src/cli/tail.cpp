#include "cli/tail.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "os/error.h"
#include "os/file.h"

namespace roost::cli {
namespace {

constexpr std::uint64_t piece_size = std::uint64_t{256} << 10;
constexpr std::size_t landmark_size = 256;

bool is_our_output(const struct stat& file) {
  return std::ranges::any_of(std::array{STDOUT_FILENO, STDERR_FILENO}, [&](int fd) {
    struct stat ours{};
    return ::fstat(fd, &ours) == 0 && ours.st_dev == file.st_dev && ours.st_ino == file.st_ino;
  });
}

/// What is missing reads as empty. So does a device or a pipe, whose bytes are someone else's, and the very
/// file that we print to, which would have no end.
class Reader {
 public:
  Reader(const std::string& path, const client::OutputAccess& access)
      : path_{path}, file_{access.open(path)} {
    if (!file_) return;
    // Only an open file's size is fresh on NFS.
    struct stat status{};
    os::check(::fstat(file_.fd(), &status), "stat", path);
    if (S_ISREG(status.st_mode) && !is_our_output(status)) size_ = static_cast<std::uint64_t>(status.st_size);
  }

  std::uint64_t size() const { return size_; }

  std::string read(std::uint64_t offset, std::uint64_t length) const {
    if (offset >= size_) return {};
    std::string bytes(std::min(length, size_ - offset), '\0');
    const auto call = [&] {
      return ::pread(file_.fd(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    };
    bytes.resize(static_cast<std::size_t>(os::check(os::uninterrupted(call), "read", path_)));
    return bytes;
  }

 private:
  const std::string& path_;
  os::File file_;
  std::uint64_t size_ = 0;
};

std::uint64_t start_of_last(const Reader& file, std::uint64_t lines) {
  if (lines == 0 || file.size() == 0) return file.size();
  // The last byte belongs to the last line, whether or not it is a newline.
  for (std::uint64_t end = file.size() - 1; end > 0;) {
    const std::uint64_t start = end - std::min(end, piece_size);
    const std::string piece = file.read(start, end - start);
    for (std::size_t i = piece.size(); i > 0; --i) {
      if (piece[i - 1] == '\n' && --lines == 0) return start + i;
    }
    end = start;
  }
  return 0;
}

}  // namespace

void Tail::skip_to_last(std::uint64_t lines) {
  const Reader file{path_, access_};
  offset_ = start_of_last(file, lines);
  const std::uint64_t length = std::min<std::uint64_t>(offset_, landmark_size);
  landmark_ = file.read(offset_ - length, length);
}

std::string Tail::read() {
  const Reader file{path_, access_};
  if (file.read(offset_ - landmark_.size(), landmark_.size()) != landmark_) {
    offset_ = 0;
    landmark_.clear();
  }
  std::string piece = file.read(offset_, piece_size);
  offset_ += piece.size();
  landmark_.append(piece, piece.size() - std::min(piece.size(), landmark_size));
  landmark_.erase(0, landmark_.size() - std::min(landmark_.size(), landmark_size));
  return piece;
}

}  // namespace roost::cli
