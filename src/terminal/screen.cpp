#include "terminal/screen.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "text/strings.h"

namespace roost::terminal {
namespace {

constexpr char escape = '\33';
constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t kept_output = 64 << 10, longest_unfinished = 64, longest_line = 4096;

/// Cursor keys, three kinds of other screen, the mouse and the focus, and bracketed paste.
constexpr std::array off_at_first{1, 47, 1047, 1049, 1000, 1002, 1003, 1004, 1005, 1006, 1015, 2004};
/// Wrapping, and the cursor.
constexpr std::array on_at_first{7, 25};

bool is_on_at_first(int mode) { return std::ranges::count(on_at_first, mode) > 0; }

/// Of the sequence that the text begins with; npos if that is unfinished.
std::size_t sequence_length(std::string_view text) {
  if (text.size() < 2) return npos;
  if (std::string_view{"]P_^X"}.find(text[1]) != npos) {
    const std::size_t end = text.find_first_of("\a\33", 2);
    if (end == npos) return npos;
    return text[end] == '\a' ? end + 1 : text.substr(end).starts_with("\33\\") ? end + 2 : end;
  }
  const bool has_parameters = text[1] == '[';
  const char last_inner = has_parameters ? '?' : '/';
  for (std::size_t at = has_parameters ? 2 : 1; at < text.size(); ++at) {
    if (text[at] == escape) return at;
    if (text[at] < ' ' || text[at] > last_inner) return at + 1;
  }
  return npos;
}

/// Strings ask about colours, or set the clipboard or a title. None of them draws text.
bool is_for_replay(std::string_view sequence) {
  if (sequence.size() < 2 || std::string_view{"]P_^XZ"}.find(sequence[1]) != npos) return false;
  if (sequence[1] != '[') return true;
  const bool is_report = std::string_view{"cntx"}.find(sequence.back()) != npos || sequence.ends_with("$p");
  const bool asks_abilities =
      (sequence.starts_with("\33[>") && sequence.back() == 'q') ||
      (sequence.starts_with("\33[?") && (sequence.back() == 'u' || sequence.back() == 'm'));
  return !is_report && !asks_abilities;
}

}  // namespace

void Modes::follow(std::string_view output) {
  const std::string joined = unfinished_.empty() ? "" : std::exchange(unfinished_, {}).append(output);
  if (!joined.empty()) output = joined;
  for (std::size_t start = output.find(escape); start != npos; start = output.find(escape)) {
    output.remove_prefix(start);
    const std::size_t length = sequence_length(output);
    if (length == npos) {
      if (output.size() <= longest_unfinished) unfinished_ = output;
      return;
    }
    take(output.substr(0, length));
    output.remove_prefix(length);
  }
}

void Modes::take(std::string_view sequence) {
  if (sequence == "\33c") changed_.clear();
  if (sequence == "\33c" || sequence == "\33>") has_application_keypad_ = false;
  if (sequence == "\33=") has_application_keypad_ = true;
  if (!sequence.starts_with("\33[?") || (sequence.back() != 'h' && sequence.back() != 'l')) return;
  for (const std::string_view word : text::split(sequence.substr(3, sequence.size() - 4), ";")) {
    const int mode = text::to_number<int>(word).value_or(0);
    if ((sequence.back() == 'h') == is_on_at_first(mode)) {
      changed_.erase(mode);
    } else if (is_on_at_first(mode) || std::ranges::count(off_at_first, mode) > 0) {
      changed_.insert(mode);
    }
  }
}

std::string Modes::sequences(bool sets) const {
  std::string all = !has_application_keypad_ ? "" : sets ? "\33=" : "\33>";
  for (const int mode : changed_)
    all += fmt::format("\33[?{}{}", mode, sets == is_on_at_first(mode) ? 'l' : 'h');
  if (!sets && !all.empty()) all += "\33[m";
  return all;
}

void Scrollback::add(std::string_view output) {
  output_ += output;
  if (output_.size() <= 2 * kept_output) return;
  std::size_t cut = output_.size() - kept_output;
  // Either is a place outside any character and any sequence.
  const std::size_t gap = std::string_view{output_}.substr(cut, longest_line).find_first_of("\n\33");
  if (gap != npos) cut += gap;
  at_start_.follow(std::string_view{output_}.substr(0, cut));
  output_.erase(0, cut);
}

std::string Scrollback::replay() const {
  std::string replay = at_start_.setting();
  for (std::string_view rest = output_; !rest.empty();) {
    const bool is_sequence = rest.front() == escape;
    const std::size_t length = is_sequence ? sequence_length(rest) : rest.find_first_of("\a\33", 1);
    std::string_view part = rest.substr(0, length);
    rest.remove_prefix(part.size());
    if (part.front() == '\a') part.remove_prefix(1);
    // The rest of an unfinished sequence is yet to come.
    if (!is_sequence || length == npos || is_for_replay(part)) replay += part;
  }
  return replay;
}

}  // namespace roost::terminal
