#include "dialects/condor/print_format.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <fmt/core.h>

#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

constexpr auto field_keywords =
    std::to_array<std::string_view>({"AS", "PRINTF", "PRINTAS", "ALWAYS", "WIDTH", "FIT", "TRUNCATE", "LEFT",
                                     "RIGHT", "NOPREFIX", "NOSUFFIX", "OR"});
constexpr auto order_keywords = std::to_array<std::string_view>({"ASCENDING", "DESCENDING", "DECENDING"});
constexpr int widest = 10'000;

/// The words of one line. Blanks between quotes do not end a word.
class Words {
 public:
  explicit Words(std::string_view line) : rest_{text::trim(line)} {}

  bool empty() const { return rest_.empty(); }

  /// Steps over the next word if it is this one.
  bool skip(std::string_view keyword) {
    if (peek() != keyword) return false;
    next();
    return true;
  }

  std::string_view next() {
    if (empty()) throw UsageError{"the line ends too soon"};
    const std::string_view word = peek();
    rest_ = text::trim(rest_.substr(word.size()));
    return word;
  }

  std::string string() {
    const std::string_view word = next();
    const bool is_quoted = word.size() > 1 && is_quote(word.front()) && word.back() == word.front();
    return unescape(is_quoted ? word.substr(1, word.size() - 2) : word);
  }

  /// The text up to the first of the keywords.
  std::string_view expression(std::span<const std::string_view> keywords = {}) {
    const std::string_view all = rest_;
    while (!empty() && std::ranges::find(keywords, peek()) == keywords.end()) next();
    return text::trim(empty() ? all : all.substr(0, all.size() - rest_.size()));
  }

  [[noreturn]] void refuse() { throw UsageError{fmt::format("unexpected {}", text::printable(next()))}; }

 private:
  static bool is_quote(char c) { return c == '"' || c == '\''; }

  std::string_view peek() const {
    char open_quote = 0;
    for (std::size_t i = 0; i < rest_.size(); ++i) {
      if (!open_quote && text::is_blank(rest_[i])) return rest_.substr(0, i);
      if (rest_[i] == open_quote) {
        open_quote = 0;
      } else if (!open_quote && is_quote(rest_[i])) {
        open_quote = rest_[i];
      }
    }
    return rest_;
  }

  std::string_view rest_;
};

void read_width(Words& words, Column& column) {
  if (words.skip("AUTO")) {
    column.fits = true;
    return;
  }
  const auto width = text::to_number<int>(words.next());
  if (!width || *width < -widest || *width > widest) {
    throw UsageError{fmt::format("WIDTH takes AUTO, or a number from -{0} to {0}", widest)};
  }
  column.width = static_cast<std::size_t>(std::abs(*width));
  column.to_the_right = *width > 0;
}

/// A doubled character fills the column.
std::string placeholder(const std::string& typed, const Column& column) {
  if (typed.size() != 2 || typed[0] != typed[1]) return typed;
  const std::size_t width = std::max({column.width, column.heading.size(), typed.size()});
  return typed[0] == '?' ? "[" + std::string(width - 2, '?') + "]" : std::string(width, typed[0]);
}

Field read_field(Words words) {
  Field field{.term = Term{words.expression(field_keywords)}};
  Column& column = field.column;
  column.heading = field.term.text;
  while (!words.empty()) {
    if (words.skip("AS")) {
      column.heading = words.string();
    } else if (words.skip("PRINTF")) {
      field.format = PrintfFormat{words.string()};
      column.width = std::max(column.width, field.format.width());
    } else if (words.skip("PRINTAS")) {
      field.renderer = find_renderer(words.next());
      words.skip("ALWAYS");  // Every renderer sees undefined values.
    } else if (words.skip("WIDTH")) {
      read_width(words, column);
    } else if (words.skip("OR")) {
      field.if_undefined = words.string();
    } else if (words.skip("FIT")) {
      column.fits = true;
    } else if (words.skip("TRUNCATE")) {
      column.truncates = true;
    } else if (words.skip("LEFT")) {
      column.to_the_right = false;
    } else if (words.skip("RIGHT")) {
      column.to_the_right = true;
    } else if (words.skip("NOPREFIX")) {
      column.has_prefix = false;
    } else if (words.skip("NOSUFFIX")) {
      column.has_suffix = false;
    } else {
      words.refuse();
    }
  }
  column.truncates &= column.width > 0;
  if (field.if_undefined) field.if_undefined = placeholder(*field.if_undefined, column);
  return field;
}

SortKey read_sort_key(Words words) {
  SortKey key{parse_expression(words.expression(order_keywords), "GROUP BY")};
  key.descending = !words.skip("ASCENDING") && (words.skip("DESCENDING") || words.skip("DECENDING"));
  if (!words.empty()) words.refuse();
  return key;
}

class Parser {
 public:
  void read_line(Words words) {
    if (words.skip("SELECT")) {
      section_ = Section::fields;
      while (!words.empty()) read_option(words);
    } else if (section_ == Section::none) {
      throw UsageError{"a print format starts with SELECT"};
    } else if (words.skip("WHERE")) {
      section_ = Section::filter;
    } else if (words.skip("GROUP")) {
      if (!words.skip("BY")) words.refuse();
      section_ = Section::order;
    } else if (words.skip("SUMMARY")) {
      layout_.has_summary = !words.skip("NONE");
      words.skip("STANDARD");
      if (!words.empty()) words.refuse();
    }
    if (!words.empty()) read_content(words);
  }

  Layout finish() && {
    if (section_ == Section::none) throw UsageError{"a print format starts with SELECT"};
    if (!filter_.empty()) layout_.filter = parse_expression(filter_, "WHERE");
    if (label_separator_) {
      layout_.style.has_header = false;
      for (Field& field : layout_.fields) field.label = field.column.heading + *label_separator_;
    }
    return std::move(layout_);
  }

 private:
  enum class Section { none, fields, filter, order };

  void read_content(Words& words) {
    if (section_ == Section::fields) {
      layout_.fields.push_back(read_field(words));
    } else if (section_ == Section::order) {
      layout_.order.push_back(read_sort_key(words));
    } else {
      filter_.append(words.skip("AND") ? " && " : " ").append(words.expression());
    }
  }

  void read_option(Words& words) {
    TableStyle& style = layout_.style;
    if (words.skip("BARE")) {
      layout_.has_title = layout_.has_summary = style.has_header = false;
    } else if (words.skip("NOTITLE")) {
      layout_.has_title = false;
    } else if (words.skip("NOHEADER")) {
      style.has_header = false;
    } else if (words.skip("NOSUMMARY")) {
      layout_.has_summary = false;
    } else if (words.skip("LABEL")) {
      label_separator_ = words.skip("SEPARATOR") ? words.string() : " = ";
    } else if (words.skip("RECORDPREFIX")) {
      style.row_prefix = words.string();
    } else if (words.skip("RECORDSUFFIX")) {
      style.row_suffix = words.string();
    } else if (words.skip("FIELDPREFIX")) {
      style.cell_prefix = words.string();
    } else if (words.skip("FIELDSUFFIX")) {
      style.cell_suffix = words.string();
    } else if (words.skip("UNIQUE") || words.skip("FROM")) {
      throw UsageError{"SELECT UNIQUE and SELECT FROM are not supported: roost has no autoclusters"};
    } else {
      words.refuse();
    }
  }

  Section section_ = Section::none;
  Layout layout_;
  std::string filter_;
  std::optional<std::string> label_separator_;
};

}  // namespace

Layout parse_print_format(std::string_view text, std::string_view file_name) {
  Parser parser;
  std::size_t line_number = 0;
  try {
    while (!text.empty()) {
      const std::size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
      const std::string_view line = text::trim(text.substr(0, end));
      text.remove_prefix(end);
      ++line_number;
      if (!line.empty() && !line.starts_with('#')) parser.read_line(Words{line});
    }
    return std::move(parser).finish();
  } catch (const UsageError& error) {
    throw UsageError{fmt::format("{}:{}: {}", text::printable(file_name), line_number, error.what())};
  }
}

}  // namespace roost::condor
