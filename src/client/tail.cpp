#include "client/tail.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>

namespace roost::client {
namespace {

constexpr std::uint64_t piece_size = std::uint64_t{256} << 10;
constexpr std::size_t landmark_size = 256;

bool is_our_output(const os::File& file) {
  struct stat its{};
  if (::fstat(file.fd(), &its) != 0) return false;
  return std::ranges::any_of(std::array{STDOUT_FILENO, STDERR_FILENO}, [&](int fd) {
    struct stat ours{};
    return ::fstat(fd, &ours) == 0 && ours.st_dev == its.st_dev && ours.st_ino == its.st_ino;
  });
}

std::optional<std::uint64_t> start_of_last(const Source& source, std::uint64_t size, std::uint64_t lines) {
  if (lines == 0 || size == 0) return size;
  // The last byte belongs to the last line, whether or not it is a newline.
  for (std::uint64_t end = size - 1; end > 0;) {
    const std::uint64_t start = end - std::min(end, piece_size);
    const auto piece = source(start, end - start);
    if (!piece) return std::nullopt;
    for (std::size_t i = piece->bytes.size(); i > 0; --i) {
      if (piece->bytes[i - 1] == '\n' && --lines == 0) return start + i;
    }
    end = std::min(start, piece->size);  // It may have been cut short, or gone with its run.
  }
  return 0;
}

}  // namespace

Source local_file(std::string path, OutputAccess access) {
  const auto open = [access = std::move(access)](const std::string& name) {
    os::File file = access.open(name);
    return file && is_our_output(file) ? os::File{} : std::move(file);
  };
  return [window = std::make_shared<transfer::Window>(std::move(path), open)](
             std::uint64_t offset, std::uint64_t length) { return window->read(offset, length); };
}

void Tail::skip_to_last_lines(std::uint64_t count) {
  find_start_ = [count](const Source& source, std::uint64_t size) {
    return start_of_last(source, size, count);
  };
  skip();
}

void Tail::skip_to_last_bytes(std::uint64_t count) {
  find_start_ = [count](const Source&, std::uint64_t size) { return size - std::min(size, count); };
  skip();
}

bool Tail::skip() {
  const auto whole = source_(0, 0);
  const auto start = whole ? find_start_(source_, whole->size) : std::nullopt;
  if (!start) return false;
  const std::uint64_t length = std::min<std::uint64_t>(*start, landmark_size);
  const auto before = source_(*start - length, length);
  if (!before) return false;
  offset_ = *start;
  landmark_ = before->bytes;
  find_start_ = nullptr;
  return true;
}

std::string Tail::read() {
  if (find_start_ && !skip()) return {};
  auto piece = source_(offset_ - landmark_.size(), landmark_.size() + piece_size);
  if (piece && !piece->bytes.starts_with(landmark_)) {
    offset_ = 0;
    landmark_.clear();
    piece = source_(0, piece_size);
  }
  if (!piece) return {};
  const std::string& bytes = piece->bytes;
  std::string news = bytes.substr(landmark_.size());
  offset_ += news.size();
  landmark_ = bytes.substr(bytes.size() - std::min(bytes.size(), landmark_size));
  return news;
}

}  // namespace roost::client
