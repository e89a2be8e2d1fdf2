#include "submit/queue_syntax.h"

#include <algorithm>

#include <fmt/core.h>

#include "classad/evaluate.h"
#include "macro/diagnostic.h"
#include "macro/lines.h"
#include "macro/reference.h"
#include "submit/limits.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

using Form = QueueParts::Form;

constexpr std::size_t npos = std::string_view::npos;
/// In the order of Form, from its second value on.
constexpr std::string_view keywords[] = {"in", "from", "matching"};

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(text::blanks), text.size()));
}

/// Removes the word from the front of the text, if it stands there.
bool take_word(std::string_view& text, std::string_view word) {
  if (!text::starts_with_ignoring_case(text, word)) return false;
  const std::string_view rest = text.substr(word.size());
  if (!rest.empty() && !text::is_blank(rest.front()) && rest.front() != '(' && rest.front() != '[')
    return false;
  text = skip_blanks(rest);
  return true;
}

/// Variables are the names at the end of what comes before the keyword. The rest of that is the count.
void split_head(std::string_view head, QueueParts& parts) {
  while (true) {
    head = head.substr(0, head.find_last_not_of(", \t") + 1);
    std::size_t start = head.size();
    while (start > 0 && macro::is_name_character(head[start - 1])) --start;
    while (start < head.size() && (text::is_digit(head[start]) || head[start] == '.')) ++start;
    if (start == head.size()) break;
    parts.variables.push_back(head.substr(start));
    if (parts.variables.size() > max_queue_variables) {
      throw QueueError{parts.variables.back(),
                       fmt::format("there are more variables than the limit of {}", max_queue_variables)};
    }
    head = head.substr(0, start);
  }
  std::ranges::reverse(parts.variables);
  parts.count = head;
}

std::optional<std::int64_t> slice_bound(std::string_view text, std::string_view slice) {
  text = text::trim(text);
  const std::optional<std::int64_t> bound = text::to_number<std::int32_t>(text);
  if (!bound && !text.empty()) {
    throw QueueError{slice, macro::backquoted(slice) + " is not a slice",
                     "write `[start:stop:step]`, as in `[1:]`"};
  }
  return bound;
}

void take_slice(std::string_view& text, QueueParts& parts) {
  const std::size_t close = text.starts_with('[') ? text.find(']') : npos;
  if (close == npos) return;
  const std::string_view whole = text.substr(0, close + 1), inside = text.substr(1, close - 1);
  const std::size_t first = inside.find(':');
  const bool is_pattern = first == npos || inside.find_first_not_of("0123456789:- ") != npos;
  if (parts.form == Form::matching && is_pattern) return;

  const std::size_t second = first == npos ? npos : inside.find(':', first + 1);
  Slice& slice = parts.slice;
  slice.start = slice_bound(inside.substr(0, first), whole);
  if (first != npos) slice.stop = slice_bound(inside.substr(first + 1, second - first - 1), whole);
  if (first == npos && slice.start && slice.start != -1) slice.stop = *slice.start + 1;
  if (second != npos) slice.step = slice_bound(inside.substr(second + 1), whole).value_or(1);
  if (slice.step < 1) throw QueueError{whole, "the step of a slice must be 1 or more"};
  text = skip_blanks(text.substr(close + 1));
}

/// Takes the word only if something follows it, so that a file may have its name.
bool take_option(std::string_view& text, std::string_view word) {
  std::string_view rest = text;
  if (!take_word(rest, word) || rest.empty() || text[word.size()] == '[') return false;
  text = rest;
  return true;
}

void split_tail(std::string_view tail, QueueParts& parts) {
  take_slice(tail, parts);
  if (parts.form == Form::matching) {
    if (take_option(tail, "files")) {
      parts.matches = QueueParts::Matches::files;
    } else if (take_option(tail, "dirs")) {
      parts.matches = QueueParts::Matches::folders;
    } else {
      take_option(tail, "any");
    }
  }
  parts.is_table = parts.form == Form::from && take_option(tail, "table");
  take_slice(tail, parts);
  parts.items = text::trim(tail);
}

std::string count_fix(std::string_view count) {
  for (const std::string_view word : text::split(count.substr(0, 200), " \t(")) {
    const std::optional<std::string_view> keyword =
        word.size() > 1 ? text::nearest(word, keywords) : std::nullopt;
    if (keyword) return fmt::format("did you mean `{}` for {}?", *keyword, macro::backquoted(word));
  }
  if (macro::is_name(count) && text::is_letter(count.front())) {
    return "for the value of a macro, write " + macro::backquoted(fmt::format("$({})", count));
  }
  return "write `queue 10`, `queue name in (a b)`, `queue a, b from FILE` or `queue name matching *.dat`";
}

}  // namespace

Slice::Range Slice::within(std::size_t size) const {
  const auto count = static_cast<std::int64_t>(size);
  const auto place = [&](std::int64_t bound) {
    return static_cast<std::size_t>(std::clamp<std::int64_t>(bound < 0 ? bound + count : bound, 0, count));
  };
  return {place(start.value_or(0)), place(stop.value_or(count))};
}

QueueParts parse_queue(std::string_view text) {
  QueueParts parts;
  const std::string_view code = macro::without_comment(text);
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (at > 0 && !text::is_blank(code[at - 1]) && code[at - 1] != ',') continue;
    for (std::size_t which = 0; which < std::size(keywords); ++which) {
      std::string_view tail = text.substr(at);
      if (!take_word(tail, keywords[which])) continue;
      parts.form = static_cast<Form>(which + 1);
      split_head(text.substr(0, at), parts);
      split_tail(tail, parts);
      if (parts.items.empty()) {
        throw QueueError{
            text.substr(at, keywords[which].size()), fmt::format("nothing follows `{}`", keywords[which]),
            parts.form == Form::from ? "name a file" : "list the items, on this line or after a `(`"};
      }
      return parts;
    }
  }
  parts.count = text::trim(code);
  return parts;
}

std::uint64_t evaluate_count(std::string_view count) {
  if (count.empty()) return 1;
  std::optional<double> number;
  if (std::ranges::all_of(count, text::is_digit)) {
    number = text::to_number<double>(count);
  } else {
    try {
      number = classad::evaluate(classad::parse(count, classad::Syntax::old)).as_real();
    } catch (const classad::SyntaxError&) {
      number.reset();
    }
  }
  if (!number)
    throw QueueError{count, macro::backquoted(count) + " is not a number of jobs", count_fix(count)};
  if (!(*number >= 0))
    throw QueueError{count, "the number of jobs cannot be negative",
                     "give one count, as in `queue 10`; `$(Process)` numbers the jobs from 0"};
  return static_cast<std::uint64_t>(std::min<double>(*number, max_jobs + 1));
}

}  // namespace roost::submit
