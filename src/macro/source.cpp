#include "macro/source.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include <fmt/core.h>

#include "text/utf8.h"

namespace roost::macro {
namespace {

constexpr std::size_t block_bytes = 4096;

// A macro that doubles itself would otherwise gather a piece for each of its bytes.
constexpr std::size_t max_pieces_copied = 1024;

void unify_line_ends(std::string& text) {
  std::size_t kept = text.find('\r');
  if (kept == std::string::npos) return;
  char* const bytes = text.data();
  for (std::size_t i = kept, size = text.size(); i < size; ++i) {
    if (bytes[i] == '\r' && bytes[i + 1] == '\n') continue;
    bytes[kept++] = bytes[i] == '\r' ? '\n' : bytes[i];
  }
  text.resize(kept);
}

std::size_t count_newlines(std::string_view text) {
  std::size_t count = 0;
  for (auto at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) ++count;
  return count;
}

}  // namespace

Source::Source(std::string name, std::string bytes) : name_{std::move(name)}, text_{std::move(bytes)} {
  if (text_.starts_with(text::byte_order_mark)) text_.erase(0, text::byte_order_mark.size());
  unify_line_ends(text_);

  std::size_t lines = 0;
  for (std::size_t start = 0; start <= text_.size(); start += block_bytes) {
    lines_before_block_.push_back(lines);
    lines += count_newlines(text().substr(start, block_bytes));
  }
}

std::size_t Source::line_at(std::size_t offset) const {
  offset = std::min(offset, text_.size());
  const std::size_t block = offset / block_bytes;
  return 1 + lines_before_block_[block] +
         count_newlines(text().substr(block * block_bytes, offset % block_bytes));
}

std::size_t Position::line() const { return source ? source->line_at(offset) : 0; }

std::size_t Position::column() const {
  if (!source) return 0;
  std::string_view before = source->text().substr(0, offset);
  before.remove_prefix(before.rfind('\n') + 1);
  return 1 + before.size() -
         static_cast<std::size_t>(std::ranges::count_if(before, text::continues_character));
}

std::string Position::file_and_line() const {
  return source ? fmt::format("{}:{}", source->name(), line()) : std::string{};
}

std::vector<SourceText::Piece>::const_iterator SourceText::piece_at(std::size_t offset) const {
  return std::prev(std::ranges::upper_bound(pieces_, offset, {}, &Piece::offset));
}

Position SourceText::position_at(std::size_t offset) const {
  if (pieces_.empty()) return {};
  offset = std::min(offset, text_.size());
  const Piece& piece = *piece_at(offset);
  return piece.start + (offset - piece.offset);
}

SourceText SourceText::slice(std::size_t offset, std::size_t length) const {
  offset = std::min(offset, text_.size());
  SourceText part{std::string_view{text_}.substr(offset, length), position_at(offset)};
  if (pieces_.empty()) return part;
  const std::size_t end = offset + part.text_.size();
  for (auto piece = std::next(piece_at(offset)); piece != pieces_.end() && piece->offset < end; ++piece) {
    part.pieces_.push_back({piece->offset - offset, piece->start});
  }
  return part;
}

void SourceText::append(std::string_view text, const Position& start) {
  if (text.empty() && !pieces_.empty()) return;
  pieces_.push_back({text_.size(), start});
  text_ += text;
}

void SourceText::append(const SourceText& other) {
  if (other.text_.empty() || other.pieces_.size() > max_pieces_copied) {
    append(other.text_, other.position_at(0));
    return;
  }
  for (const Piece& piece : other.pieces_) pieces_.push_back({text_.size() + piece.offset, piece.start});
  text_ += other.text_;
}

}  // namespace roost::macro
