#include "simulator/lines.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>

#include <fmt/core.h>

#include "os/error.h"
#include "os/file.h"
#include "text/printable.h"
#include "text/utf8.h"

namespace roost::simulator {
namespace {

constexpr unsigned block_size = 1U << 16;
constexpr std::size_t longest_line = 1U << 16, most_lines = 20'000'000, most_bytes = std::size_t{2} << 30;

gzFile open(const std::string& path) {
  os::File file = path == "-" ? os::File{os::check(::dup(STDIN_FILENO), "read standard input")}
                              : os::File{path, O_RDONLY};
  gzFile opened = ::gzdopen(file.fd(), "rb");
  if (opened == nullptr) throw std::bad_alloc{};
  file.release();
  return opened;
}

}  // namespace

Lines::Lines(const std::string& path)
    : name_{path == "-" ? "standard input" : text::printable(path)}, file_{open(path), ::gzclose} {}

std::runtime_error Lines::error(std::string_view message) const {
  const bool has_false_blank = latest_.find("\u00a0") != std::string_view::npos;
  return std::runtime_error{
      fmt::format("{}:{}: {}{}", name_, number_, message,
                  has_false_blank ? "; the line has a no-break space, which is no blank" : "")};
}

bool Lines::read_more() {
  buffer_.erase(0, start_);
  start_ = 0;
  const std::size_t kept = buffer_.size();
  buffer_.resize(kept + block_size);
  const int count = ::gzread(file_.get(), &buffer_[kept], block_size);
  buffer_.resize(kept + static_cast<std::size_t>(std::max(count, 0)));
  bytes_read_ += buffer_.size() - kept;
  if (bytes_read_ > most_bytes) throw error("the file is longer than the limit of 2 GiB, unpacked");
  if (count > 0) return true;

  int code = Z_OK;
  ::gzerror(file_.get(), &code);
  if (code == Z_ERRNO) os::throw_errno("read", name_);
  if (code == Z_BUF_ERROR) throw error("the gzip data is cut short; copy or download the file again");
  if (code != Z_OK) throw error("the gzip data is damaged; copy or download the file again");
  return false;
}

std::optional<std::string_view> Lines::next() {
  latest_ = {};
  if (++number_ > most_lines) throw error(fmt::format("the file has more than {} lines", most_lines));
  if (start_ == buffer_.size() && !read_more()) return std::nullopt;
  if (follows_return_ && buffer_[start_] == '\n') ++start_;

  std::size_t length = 0;
  while (start_ + length < buffer_.size() || read_more()) {
    const char byte = buffer_[start_ + length];
    if (byte == '\n' || byte == '\r') break;
    if (byte == '\0') throw error("this is not plain or gzipped text; unpack it, or save it as UTF-8");
    if (++length > longest_line) throw error(fmt::format("the line is longer than {} bytes", longest_line));
  }
  const std::string_view line = std::string_view{buffer_}.substr(start_, length);
  start_ += length;
  is_unended_ = start_ == buffer_.size();
  if (is_unended_ && line.empty()) return std::nullopt;
  follows_return_ = !is_unended_ && buffer_[start_++] == '\r';
  return latest_ = text::without_byte_order_mark(line);
}

}  // namespace roost::simulator
