#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

struct gzFile_s;

namespace roost::simulator {

/// The lines of a text file, gzipped or not, without their ends or a byte order mark.
class Lines {
 public:
  /// `-` is standard input.
  explicit Lines(const std::string& path);

  /// Good until the next call. Throws if the file is damaged, is not text, or is past a limit.
  std::optional<std::string_view> next();
  /// Whether the file stopped without ending the latest line.
  bool is_unended() const { return is_unended_; }

  /// "FILE:LINE: message", about the latest line.
  std::runtime_error error(std::string_view message) const;

 private:
  bool read_more();

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string buffer_;
  std::string_view latest_;
  std::size_t start_ = 0, number_ = 0, bytes_read_ = 0;
  bool follows_return_ = false, is_unended_ = false;
};

}  // namespace roost::simulator
