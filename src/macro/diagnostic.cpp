#include "macro/diagnostic.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "text/printable.h"
#include "text/utf8.h"

namespace roost::macro {
namespace {

constexpr std::size_t window_bytes = 100;
constexpr std::size_t tab_stop = 8;

std::size_t character_start(std::string_view text, std::size_t offset) {
  return text::whole_characters(text, offset).size();
}

/// Columns on a terminal. UTF-8 sorts as its code points do.
std::size_t width_of(std::string_view character) {
  struct Range {
    std::string_view first, last;
    std::size_t width;
  };
  static constexpr Range ranges[] = {
      {"\u0300", "\u036f", 0},         {"\u200b", "\u200d", 0},         {"\ufe00", "\ufe0f", 0},
      {"\ufeff", "\ufeff", 0},         {"\u1100", "\u115f", 2},         {"\u2e80", "\ua4cf", 2},
      {"\uac00", "\ud7a3", 2},         {"\uf900", "\ufaff", 2},         {"\uff00", "\uff60", 2},
      {"\U0001f300", "\U0001faff", 2}, {"\U00020000", "\U0003ffff", 2},
  };
  for (const Range& range : ranges) {
    if (character >= range.first && character <= range.last) return range.width;
  }
  return 1;
}

/// A line as it is shown, with the columns that it takes so far.
struct ShownLine {
  std::string text;
  std::size_t columns = 0;

  void add_ascii(std::string_view ascii) {
    text += ascii;
    columns += ascii.size();
  }

  void add(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::string_view character = text::first_character(bytes);
      if (character.empty()) {
        add_ascii(fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front())));
      } else if (character == "\t") {
        add_ascii(std::string(tab_stop - columns % tab_stop, ' '));
      } else if (const std::string harmless = text::printable(character); harmless != character) {
        add_ascii(harmless);
      } else {
        text += character;
        columns += width_of(character);
      }
      bytes.remove_prefix(std::max<std::size_t>(character.size(), 1));
    }
  }
};

/// The line around the position, and a caret below it.
std::string excerpt(const Position& position, std::size_t length) {
  const std::string_view all = position.source->text();
  const std::size_t offset = std::min(position.offset, all.size());
  const std::size_t line_start = all.substr(0, offset).rfind('\n') + 1;
  const std::string_view line = all.substr(line_start, all.find('\n', offset) - line_start);

  const std::size_t caret = character_start(line, offset - line_start);
  const bool fits = line.size() <= window_bytes || caret <= window_bytes / 2;
  const std::size_t first = fits ? 0 : character_start(line, caret - window_bytes / 2);
  const std::size_t last = character_start(line, std::min(line.size(), first + window_bytes));
  const std::size_t marked_end = character_start(line, caret + std::min(length, last - caret));

  ShownLine shown;
  if (first > 0) shown.add_ascii("...");
  shown.add(line.substr(first, caret - first));
  const std::size_t indent = shown.columns;
  shown.add(line.substr(caret, std::max(marked_end, caret) - caret));
  const std::size_t tildes = std::max<std::size_t>(shown.columns - indent, 1) - 1;
  shown.add(line.substr(0, last).substr(std::max(marked_end, caret)));
  if (last < line.size()) shown.add_ascii("...");

  const std::string number = fmt::format("{:5}", position.line());
  return fmt::format("\n{} | {}\n{} | {}^{}", number, shown.text, std::string(number.size(), ' '),
                     std::string(indent, ' '), std::string(tildes, '~'));
}

}  // namespace

std::string render(const Diagnostic& diagnostic) {
  std::string result;
  if (diagnostic.position) result = text::printable(diagnostic.position.file_and_line()) + ": ";
  result += diagnostic.severity == Severity::error ? "error: " : "warning: ";
  result += text::printable(diagnostic.message);
  if (diagnostic.position) result += excerpt(diagnostic.position, diagnostic.length);
  if (!diagnostic.fix.empty()) result += "\n  fix: " + text::printable(diagnostic.fix);
  return result;
}

std::string backquoted(std::string_view text) {
  constexpr std::size_t longest = 80;
  if (text.size() <= longest) return fmt::format("`{}`", text);
  return fmt::format("`{}...`", text::whole_characters(text, longest));
}

Error::Error(Diagnostic diagnostic)
    : std::runtime_error{render(diagnostic)}, diagnostic_{std::move(diagnostic)} {}

Error::Error(Position position, std::string message, std::string fix, std::size_t length)
    : Error{Diagnostic{Severity::error, std::move(position), std::move(message), std::move(fix), length}} {}

}  // namespace roost::macro
