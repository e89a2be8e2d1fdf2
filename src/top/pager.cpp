#include "top/pager.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "term/width.h"
#include "text/strings.h"
#include "text/utf8.h"

namespace roost::top {
namespace {

/// Scrolling goes by lines, so the longest must fit a small screen.
constexpr std::size_t most_lines = 10'000, longest_line = 1200, tab_width = 8, lines_per_notch = 3;
constexpr std::chrono::seconds shortest_rest{2};
constexpr int rest_per_work = 20;

/// The length of the code for a colour, or for erasing a line, with which the text begins. Or 0.
std::size_t colour_code_length(std::string_view text) {
  if (!text.starts_with("\x1b[")) return 0;
  const std::size_t end = text.find_first_not_of("0123456789;:", 2);
  return end != std::string_view::npos && (text[end] == 'm' || text[end] == 'K') ? end + 1 : 0;
}

std::string as_shown(std::string_view line) {
  std::string shown;
  while (!line.empty()) {
    const std::size_t code = colour_code_length(line);
    if (line.front() == '\t') {
      shown.append(tab_width - term::display_width(shown) % tab_width, ' ');
    } else if (code == 0) {
      shown += line.front();
    }
    line.remove_prefix(std::max<std::size_t>(code, 1));
  }
  return legible(shown);
}

}  // namespace

std::optional<std::size_t> moved(Key key, std::size_t place, std::size_t count, std::size_t page) {
  const std::size_t last = less(count, 1);
  page = std::max<std::size_t>(page, 1);
  if (key == Key::up || key == typed('k')) return less(place, 1);
  if (key == Key::down || key == typed('j')) return std::min(place + 1, last);
  if (key == Key::wheel_up) return less(place, lines_per_notch);
  if (key == Key::wheel_down) return std::min(place + lines_per_notch, last);
  if (key == Key::page_up || key == typed('b')) return less(place, page);
  if (key == Key::page_down || key == typed(' ')) return std::min(place + page, last);
  if (key == Key::home || key == typed('g')) return 0;
  if (key == Key::end || key == typed('G')) return last;
  return std::nullopt;
}

std::size_t Transcript::add(std::string_view bytes) {
  for (const char byte : bytes) {
    if (byte == '\n') {
      lines_.emplace_back();
    } else if (byte != '\r') {
      if (is_at_start_) lines_.back().clear();
      // Not within a character, unless the text is no UTF-8.
      const bool continues = text::continues_character(byte);
      if (lines_.back().size() >= longest_line + (continues ? 3 : 0)) lines_.emplace_back();
      lines_.back() += byte;
    }
    is_at_start_ = byte == '\r';
  }
  const std::size_t excess = less(lines_.size(), most_lines);
  lines_.erase(lines_.begin(), lines_.begin() + static_cast<std::ptrdiff_t>(excess));
  return excess;
}

Lines Transcript::rows_of(std::size_t line, std::size_t columns) const {
  const std::string shown = as_shown(lines_[line]);
  Lines rows;
  for (std::string_view rest = shown; rows.empty() || !rest.empty();) {
    std::string_view row = term::start_within(rest, std::max<std::size_t>(columns, 2));
    if (const std::size_t blank = row.rfind(' ');
        row.size() < rest.size() && blank != std::string_view::npos && blank > row.size() * 3 / 4)
      row = row.substr(0, blank + 1);
    rows.emplace_back(row);
    rest.remove_prefix(row.size());
  }
  return rows;
}

Pager::Pager(std::vector<std::string> words, Kind kind)
    : words_{std::move(words)},
      kind_{kind},
      errand_{std::make_unique<Errand>(words_, Errand::Kind::view)},
      is_at_end_{kind != Kind::report} {}

void Pager::read() {
  if (errand_->has_succeeded().has_value()) return;
  // Only so much at a time, or a job that writes fast would keep the keys waiting.
  constexpr int most_pieces = 16;
  for (int count = 0; count < most_pieces; ++count) {
    const std::string piece = errand_->read();
    if (piece.empty()) break;
    if (next_) {
      next_->add(piece);
    } else {
      top_ = less(top_, transcript_.add(piece));
    }
  }
  const std::optional<bool> has_succeeded = errand_->has_succeeded();
  if (next_ && (has_succeeded.has_value() || (kind_ == Kind::stream && next_->size() > 0))) {
    transcript_ = std::move(*next_);
    next_.reset();
    top_ = std::min(top_, last_top());
  }
  if (!has_succeeded || (kind_ == Kind::stream && *has_succeeded)) return;
  const Clock::time_point now = Clock::now();
  const Clock::duration work = kind_ == Kind::stream ? Clock::duration{} : now - started_at_;
  renewal_ = now + std::max<Clock::duration>(work * rest_per_work, shortest_rest);
}

void Pager::renew() try {
  if (!renewal_ || Clock::now() < *renewal_) return;
  started_at_ = Clock::now();
  renewal_ = started_at_ + shortest_rest;
  errand_ = std::make_unique<Errand>(words_, Errand::Kind::view);
  renewal_.reset();
  next_.emplace();
} catch (const std::runtime_error&) {
  return;  // The text stays, and there will be another try.
}

std::size_t Pager::last_top() const {
  std::size_t top = transcript_.size();
  for (std::size_t rows = 0; top > 0; --top) {
    rows += transcript_.rows_of(top - 1, room_.columns).size();
    if (rows > room_.rows) break;
  }
  return top;
}

void Pager::scroll(Key key) {
  const std::size_t last = last_top();
  // A page is the lines that are wholly in view.
  std::size_t page = 0;
  for (std::size_t rows = 0; top_ + page < transcript_.size(); ++page) {
    rows += transcript_.rows_of(top_ + page, room_.columns).size();
    if (rows > room_.rows) break;
  }
  if (const auto top = moved(key, is_at_end_ ? last : top_, last + 1, page)) {
    top_ = *top;
    is_at_end_ = top_ == last && kind_ != Kind::report;
  }
}

std::string Pager::state() const {
  const bool is_live = kind_ != Kind::stream || errand_->has_succeeded() != true;
  if (transcript_.size() == 0) return is_live ? "nothing yet" : "nothing was written";
  if (is_at_end_) return is_live ? "following" : "end";
  if (last_top() == 0) return {};
  return fmt::format("line {} of {}", top_ + 1, transcript_.size());
}

Lines Pager::draw(Size size) {
  room_ = {size.columns, less(size.rows, 1)};
  if (is_at_end_) top_ = last_top();
  Lines rows;
  // At the end, a long line may show only its last rows.
  for (std::size_t line = is_at_end_ ? less(top_, 1) : top_;
       line < transcript_.size() && (is_at_end_ || rows.size() < room_.rows); ++line)
    append(rows, transcript_.rows_of(line, room_.columns));
  if (is_at_end_)
    rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(less(rows.size(), room_.rows)));
  const Line title{fmt::format("roost {}", text::join(words_, " ")), bold};
  rows.insert(rows.begin(), heading(title, {state(), faint}, size.columns));
  return rows;
}

}  // namespace roost::top
