#include "eventlog/reader.h"

#include <cstdint>
#include <utility>

#include "text/strings.h"
#include "text/utf8.h"

namespace roost::eventlog {
namespace {

constexpr std::string_view closing = "...";

/// Removes a number and the mark that follows it from the front of `line`.
std::optional<std::uint32_t> take_number(std::string_view& line, std::string_view mark) {
  const std::size_t end = line.find_first_not_of("0123456789");
  if (end == std::string_view::npos || !line.substr(end).starts_with(mark)) return std::nullopt;
  const auto number = text::to_number<std::uint32_t>(line.substr(0, end));
  line.remove_prefix(end + mark.size());
  return number;
}

/// Reads `005 (012.003.000)`. The date that follows has had several forms, and is left as text.
std::optional<Record> parse_heading(std::string_view line) {
  if (line.size() < 4 || line[3] != ' ') return std::nullopt;
  const auto number = take_number(line, " (");
  const auto set = take_number(line, ".");
  const auto proc = take_number(line, ".");
  const auto node = take_number(line, ")");
  if (!number || !set || !proc || !node) return std::nullopt;
  return Record{static_cast<EventNumber>(*number), {*set, *proc}};
}

/// An editor leaves a byte order mark before a line, and a crash or NFS a run of zeros.
std::string_view without_debris(std::string_view line) {
  line = text::without_byte_order_mark(line);
  if (const std::size_t zero = line.rfind('\0'); zero != std::string_view::npos) line.remove_prefix(zero + 1);
  return line;
}

}  // namespace

void Reader::feed(std::string_view bytes) {
  buffer_.erase(0, std::exchange(consumed_, 0));
  while (!bytes.empty()) {
    if (std::exchange(follows_return_, false) && bytes.front() == '\n') bytes.remove_prefix(1);
    const std::size_t end = bytes.find('\r');
    buffer_.append(bytes.substr(0, end));
    if (end == std::string_view::npos) return;
    buffer_ += '\n';
    follows_return_ = true;
    bytes.remove_prefix(end + 1);
  }
}

std::optional<Record> Reader::next() {
  // The closing dots need no newline, which an editor may have dropped.
  while (!unfinished_ || in_long_line_ || buffer_.compare(consumed_, closing.size(), closing) != 0) {
    const auto line = next_line();
    if (!line) return std::nullopt;
    if (auto started = parse_heading(*line)) unfinished_ = std::move(started);
    if (!unfinished_) continue;
    if (line->starts_with(closing)) return std::exchange(unfinished_, std::nullopt);
    if (unfinished_->text.size() < longest_record) unfinished_->text.append(*line).push_back('\n');
  }
  consumed_ += closing.size();
  return std::exchange(unfinished_, std::nullopt);
}

std::optional<std::string_view> Reader::next_line() {
  while (true) {
    const std::string_view unread = std::string_view{buffer_}.substr(consumed_);
    const std::size_t end = unread.find('\n');
    if (end == std::string_view::npos) {
      if (unread.size() > longest_record) {
        consumed_ = buffer_.size();
        in_long_line_ = true;
      }
      return std::nullopt;
    }
    consumed_ += end + 1;
    if (!std::exchange(in_long_line_, false)) return without_debris(unread.substr(0, end));
  }
}

}  // namespace roost::eventlog
