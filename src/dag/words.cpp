#include "dag/words.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "macro/lines.h"
#include "text/strings.h"

namespace roost::dag {

bool is_keyword(std::string_view word, std::string_view keyword) {
  const auto plain = [](char c) { return c == '-' ? '_' : text::upper(c); };
  return std::ranges::equal(word, keyword, {}, plain, plain);
}

void add_warning(std::vector<macro::Diagnostic>& warnings, macro::Diagnostic warning) {
  constexpr std::size_t most = 20;
  const auto is_same = [&](const macro::Diagnostic& other) {
    return other.position.source == warning.position.source &&
           other.position.offset == warning.position.offset;
  };
  if (warnings.size() < most && std::ranges::none_of(warnings, is_same))
    warnings.push_back(std::move(warning));
}

macro::Position Origin::position_of(std::string_view part) const {
  if (!file) return joined.position_at(joined.offset_of(part));
  return {file, static_cast<std::size_t>(part.data() - file->text().data())};
}

macro::SourceText Origin::slice(std::string_view part) const {
  return file ? macro::SourceText{part, position_of(part)} : joined.slice(part);
}

Words::Words(const Line& line, std::string_view syntax) : line_{line}, syntax_{syntax}, left_{line.text} {
  keyword_ = next();
}

std::string_view Words::next() {
  left_ = rest();
  std::size_t length = 0;
  if (!left_.starts_with('#')) {
    while (length < left_.size() && !text::is_blank(left_[length])) ++length;
  }
  const std::string_view word = left_.substr(0, length);
  left_.remove_prefix(length);
  return word;
}

bool Words::at_end() const {
  const std::string_view left = rest();
  return left.empty() || left.front() == '#';
}

bool Words::take(std::string_view keyword) {
  if (!is_keyword(peek(), keyword)) return false;
  next();
  return true;
}

std::string_view Words::word(std::string_view what) {
  const std::string_view word = next();
  if (word.empty()) fail_syntax(word, fmt::format("{} is missing", what));
  return word;
}

std::string_view Words::path(std::string_view what) {
  const std::string_view all = rest();
  if (!all.starts_with('"')) return word(what);
  const std::size_t end = all.find('"', 1);
  if (end == std::string_view::npos) fail(all.substr(0, 1), "this double quote is never closed");
  if (end == 1) fail_syntax(all.substr(0, 2), fmt::format("{} is empty", what));
  skip(end + 1);
  return all.substr(1, end - 1);
}

int Words::number(std::string_view what, int least, int most) {
  const std::string_view typed = word(what);
  const auto number = text::to_number<std::int64_t>(typed.substr(typed.starts_with('+') ? 1 : 0));
  if (!number)
    fail_syntax(typed, fmt::format("{} must be a whole number, and is {}", what, macro::backquoted(typed)));
  if (*number < least) fail(typed, fmt::format("{} must be at least {}", what, least));
  if (*number > most) fail(typed, fmt::format("{} must be at most {}", what, most));
  return static_cast<int>(*number);
}

std::string_view Words::rest() const {
  std::string_view left = left_;
  while (!left.empty() && text::is_blank(left.front())) left.remove_prefix(1);
  return left;
}

void Words::skip(std::size_t bytes) { left_ = rest().substr(bytes); }

void Words::finish() {
  const std::string_view extra = next();
  if (!extra.empty()) fail_syntax(extra, fmt::format("{} does not belong here", macro::backquoted(extra)));
}

macro::Diagnostic Words::warning(std::string_view part, std::string message, std::string fix) const {
  return {macro::Severity::warning, position_of(part), std::move(message), std::move(fix), part.size()};
}

void Words::fail(std::string_view part, std::string message, std::string fix) const {
  macro::refuse_lookalikes(line_.origin->slice(part));
  throw macro::Error{position_of(part), std::move(message), std::move(fix), part.size()};
}

void Words::fail_syntax(std::string_view part, std::string message) const {
  macro::refuse_lookalikes(line_.origin->slice(line_.text));
  fail(part, std::move(message), fmt::format("the form is `{}`", syntax_));
}

}  // namespace roost::dag
