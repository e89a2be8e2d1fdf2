#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace roost::macro {

/// A user's file, or what stands in for one: a command's output, a command-line argument.
class Source {
 public:
  /// Drops a byte order mark, and turns CRLF and a lone CR into LF.
  Source(std::string name, std::string bytes);

  const std::string& name() const { return name_; }
  std::string_view text() const { return text_; }
  /// Counts from 1.
  std::size_t line_at(std::size_t offset) const;

 private:
  std::string name_, text_;
  std::vector<std::size_t> lines_before_block_;
};

using SourcePtr = std::shared_ptr<const Source>;

/// A byte of a source, which it keeps alive. Without a source it is nowhere.
struct Position {
  SourcePtr source;
  std::size_t offset = 0;

  explicit operator bool() const { return source != nullptr; }
  Position operator+(std::size_t bytes) const { return {source, offset + bytes}; }

  std::size_t line() const;
  /// In characters, from 1.
  std::size_t column() const;
  /// "job.sub:12"
  std::string file_and_line() const;
};

/// Text that was put together from pieces of sources, and knows where each of its bytes was typed.
class SourceText {
 public:
  SourceText() = default;
  explicit SourceText(std::string_view text, const Position& start = {}) { append(text, start); }

  const std::string& text() const { return text_; }
  /// An offset at or past the end gives the place just after the last byte.
  Position position_at(std::size_t offset) const;

  SourceText slice(std::size_t offset, std::size_t length = std::string::npos) const;
  /// `part` must be a view into text().
  SourceText slice(std::string_view part) const { return slice(offset_of(part), part.size()); }
  std::size_t offset_of(std::string_view part) const {
    return static_cast<std::size_t>(part.data() - text_.data());
  }

  void append(std::string_view text, const Position& start);
  /// If `other` is made of a great many pieces, only its start keeps its exact place.
  void append(const SourceText& other);

 private:
  struct Piece {
    std::size_t offset;
    Position start;
  };
  std::vector<Piece>::const_iterator piece_at(std::size_t offset) const;

  std::string text_;
  std::vector<Piece> pieces_;
};

}  // namespace roost::macro
