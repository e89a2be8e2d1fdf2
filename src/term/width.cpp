#include "term/width.h"

#include <clocale>
#include <cwchar>

#include "text/strings.h"

namespace roost::term {
namespace {

struct Character {
  std::size_t bytes = 1;
  std::size_t columns = 1;
};

Character first_character(std::string_view text) {
  if (static_cast<unsigned char>(text.front()) < 0x80) return {};

  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = ::uselocale(utf8);
  std::mbstate_t state{};
  wchar_t character = 0;
  const std::size_t bytes = std::mbrtowc(&character, text.data(), text.size(), &state);
  const int columns = ::wcwidth(character);
  ::uselocale(before);

  constexpr wchar_t last_character = 0x10ffff;
  if (bytes > text.size() || character > last_character) return {};
  return {bytes, columns < 0 ? 1 : static_cast<std::size_t>(columns)};
}

}  // namespace

std::size_t utf8_length(std::string_view text) {
  const std::size_t bytes = first_character(text).bytes;
  return bytes == 1 && static_cast<unsigned char>(text.front()) >= 0x80 ? 0 : bytes;
}

std::string_view start_within(std::string_view text, std::size_t columns) {
  std::size_t length = 0;
  while (length < text.size()) {
    const Character next = first_character(text.substr(length));
    if (next.columns > columns) break;
    columns -= next.columns;
    length += next.bytes;
  }
  return text.substr(0, length);
}

std::size_t display_width(std::string_view text) {
  std::size_t columns = 0;
  while (!text.empty()) {
    const Character next = first_character(text);
    columns += next.columns;
    text.remove_prefix(next.bytes);
  }
  return columns;
}

std::string cut_to_width(std::string_view text, std::size_t columns) {
  if (start_within(text, columns).size() == text.size()) return std::string{text};
  const std::string_view mark = std::string_view{"..."}.substr(0, columns);
  return std::string{start_within(text, columns - mark.size())}.append(mark);
}

std::vector<std::string> wrap(std::string_view text, std::size_t columns) {
  std::vector<std::string> lines;
  for (const std::string_view word : text::split(text, " ")) {
    if (lines.empty() || display_width(lines.back()) + 1 + display_width(word) > columns) {
      lines.emplace_back(word);
    } else {
      lines.back().append(" ").append(word);
    }
  }
  return lines;
}

}  // namespace roost::term
