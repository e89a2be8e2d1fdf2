#include "top/line.h"

#include <algorithm>
#include <utility>

#include "term/width.h"
#include "text/printable.h"

namespace roost::top {
namespace {

constexpr std::string_view replacement = "\ufffd";

/// Marks of direction, line breaks and joiners, on whose width terminals disagree. UTF-8 sorts as its
/// characters do.
bool is_unsafe(std::string_view character) {
  constexpr std::pair<std::string_view, std::string_view> ranges[] = {{"\xd8\x9c", "\xd8\x9c"},
                                                                      {"\xe2\x80\x8b", "\xe2\x80\x8f"},
                                                                      {"\xe2\x80\xa8", "\xe2\x80\xae"},
                                                                      {"\xe2\x81\xa0", "\xe2\x81\xaf"},
                                                                      {"\xef\xbb\xbf", "\xef\xbb\xbf"}};
  return std::ranges::any_of(
      ranges, [&](const auto& range) { return character >= range.first && character <= range.second; });
}

std::string_view ascii_for(std::string_view character) {
  constexpr std::pair<std::string_view, std::string_view> glyphs[] = {{"■", "|"}, {"□", "!"}, {"━", "="},
                                                                      {"·", "."}, {"─", "-"}, {"…", "~"},
                                                                      {"▼", "v"}, {"▲", "^"}, {"×", "x"}};
  for (const auto& [glyph, ascii] : glyphs) {
    if (glyph == character) return ascii;
  }
  return std::string_view{"??"}.substr(0, term::display_width(character));
}

}  // namespace

std::string legible(std::string_view text) {
  constexpr std::string_view emoji_form = "\ufe0f";  // Widens what comes before it, on some terminals.
  std::string result;
  result.reserve(text.size());
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t length = term::utf8_length(rest);
    const std::string_view character = rest.substr(0, length);
    if (character != emoji_form) result += length == 0 || is_unsafe(character) ? replacement : character;
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text::printable(result);
}

std::string to_ascii(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view character = text.substr(0, std::max<std::size_t>(term::utf8_length(text), 1));
    result += static_cast<unsigned char>(text.front()) < 0x80 ? character : ascii_for(character);
    text.remove_prefix(character.size());
  }
  return result;
}

Line& Line::add(std::string_view text, Pen pen) {
  if (text.empty()) return *this;
  spans_.push_back({legible(text), pen});
  width_ += term::display_width(spans_.back().text);
  return *this;
}

Line& Line::add(const Line& more) {
  spans_.insert(spans_.end(), more.spans_.begin(), more.spans_.end());
  width_ += more.width_;
  return *this;
}

Line& Line::repeat(std::string_view glyph, std::size_t count, Pen pen) {
  if (count == 0) return *this;
  Span& span = spans_.emplace_back(Span{{}, pen});
  for (std::size_t i = 0; i < count; ++i) span.text += glyph;
  width_ += count;
  return *this;
}

void Line::cut(std::size_t columns) {
  width_ = 0;
  for (std::size_t i = 0; i < spans_.size(); ++i) {
    const std::size_t length = term::start_within(spans_[i].text, less(columns, 1) - width_).size();
    const bool is_last = length < spans_[i].text.size();
    spans_[i].text.resize(length);
    width_ += term::display_width(spans_[i].text);
    if (is_last) spans_.resize(i + 1);
  }
  if (columns > 0) repeat("…", 1, spans_.back().pen);
}

Line& Line::fit(std::size_t columns, term::Align align) {
  if (width_ > columns) cut(columns);
  if (width_ == columns) return *this;
  repeat(" ", columns - width_);
  if (align == term::Align::right) std::rotate(spans_.begin(), spans_.end() - 1, spans_.end());
  return *this;
}

Line& Line::highlight() {
  for (Span& span : spans_) span.pen = {.colour = Colour::accent, .is_reversed = true};
  return *this;
}

Line& Line::stand_for(std::size_t place) {
  place_ = place;
  return *this;
}

Line spread(Line left, const Line& right, std::size_t columns) {
  if (left.width() + right.width() >= columns) return left.fit(columns);
  return left.fit(columns - right.width()).add(right);
}

Line heading(const Line& title, const Line& remark, std::size_t columns) {
  Line line = title;
  line.add(" ");
  const bool has_remark = remark.width() > 0 && line.width() + remark.width() + 3 <= columns;
  line.repeat("─", less(columns, line.width() + (has_remark ? remark.width() + 1 : 0)), faint);
  return has_remark ? line.add(" ").add(remark) : line;
}

}  // namespace roost::top
