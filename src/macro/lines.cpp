#include "macro/lines.h"

#include <algorithm>

#include <fmt/core.h>

#include "text/strings.h"

namespace roost::macro {

std::optional<RawLine> Lines::next_raw() {
  const std::string_view all = source_->text();
  if (offset_ >= all.size()) return std::nullopt;
  const std::size_t start = offset_;
  const std::size_t end = std::min(all.find('\n', start), all.size());
  offset_ = end + 1;
  return RawLine{all.substr(start, end - start), {source_, start}};
}

std::optional<SourceText> Lines::next() {
  SourceText joined;
  std::size_t first_indent = 0;
  bool comment_ended_it = false;
  while (const std::optional<RawLine> line = next_raw()) {
    std::string_view content = text::trim(line->text);
    if (content.starts_with('#')) comment_ended_it = !joined.text().empty() && !content.ends_with('\\');
    if (content.starts_with('#') || (content.empty() && joined.text().empty())) continue;
    if (content.empty()) break;

    const auto indent = static_cast<std::size_t>(content.data() - line->text.data());
    if (joined.text().empty()) first_indent = indent;
    // Commenting out the last line of a list must not make the next statement a part of it.
    if (std::exchange(comment_ended_it, false) && indent <= first_indent) {
      offset_ = line->position.offset;
      break;
    }
    const bool continues = content.ends_with('\\');
    if (continues) content.remove_suffix(1);
    joined.append(content, line->position + indent);
    if (!continues) return joined;
  }
  if (joined.text().empty()) return std::nullopt;
  return joined.slice(text::trim(joined.text()));
}

std::string_view without_comment(std::string_view value) {
  if (value.find('#') == std::string_view::npos) return value;
  // In a value of several lines, cutting at an earlier `#` would lose the lines after it.
  const std::size_t last_line = value.rfind('\n') + 1;
  char quote = 0;
  for (std::size_t i = 0; i < value.size(); ++i) {
    const char c = value[i];
    if (quote != 0) {
      if (c == '\\' && i + 1 < value.size() && value[i + 1] == quote) {
        ++i;
      } else if (c == quote) {
        quote = 0;
      }
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (c == '#' && i >= last_line && (i == 0 || text::is_blank(value[i - 1]))) {
      while (i > 0 && text::is_blank(value[i - 1])) --i;
      return value.substr(0, i);
    }
  }
  return value;
}

std::optional<Lookalike> find_lookalike(std::string_view text) {
  struct Known {
    std::string_view bytes, description, plain;
  };
  static constexpr Known known[] = {
      {"\u00a0", "a no-break space", " "},
      {"\u202f", "a no-break space", " "},
      {"\u2003", "a wide space", " "},
      {"\u2009", "a thin space", " "},
      {"\u3000", "a wide space", " "},
      {"\u200b", "an invisible zero-width space", ""},
      {"\ufeff", "an invisible byte order mark", ""},
      {"\u201c", "a curly quote", "\""},
      {"\u201d", "a curly quote", "\""},
      {"\u201e", "a curly quote", "\""},
      {"\u2018", "a curly quote", "'"},
      {"\u2019", "a curly quote", "'"},
      {"\u2013", "a typographic dash", "-"},
      {"\u2014", "a typographic dash", "-"},
      {"\u2212", "a typographic minus", "-"},
      {"\uff1d", "a full-width equals sign", "="},
      {"\uff0c", "a full-width comma", ","},
  };
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (static_cast<unsigned char>(text[i]) < 0xc2) continue;
    for (const Known& each : known) {
      if (text.substr(i).starts_with(each.bytes)) {
        return Lookalike{i, each.bytes.size(), each.description, each.plain};
      }
    }
  }
  return std::nullopt;
}

void refuse_lookalikes(const SourceText& text) {
  const std::optional<Lookalike> found = find_lookalike(text.text());
  if (!found) return;
  const std::string fix = found->plain.empty()  ? "delete it"
                          : found->plain == " " ? "type a plain space in its place"
                                                : fmt::format("type a plain {} in its place", found->plain);
  throw Error{text.position_at(found->offset), fmt::format("this is {}", found->description), fix,
              found->length};
}

std::optional<bool> parse_boolean(std::string_view word) {
  const auto is = [&](std::string_view other) { return text::equal_ignoring_case(word, other); };
  if (is("true") || is("yes") || is("t")) return true;
  if (is("false") || is("no") || is("f")) return false;
  return std::nullopt;
}

}  // namespace roost::macro
