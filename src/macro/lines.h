#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include "macro/diagnostic.h"
#include "macro/source.h"

namespace roost::macro {

/// A physical line without its newline. The view lives as long as the position's source.
struct RawLine {
  std::string_view text;
  Position position;
};

/// Walks through a source once.
class Lines {
 public:
  explicit Lines(SourcePtr source) : source_{std::move(source)} {}

  std::optional<RawLine> next_raw();
  /// The next line that is neither blank nor a comment, trimmed, with its continuations joined to it.
  /// They go on past a comment if that ends in `\` too, or if the line after it is indented further.
  std::optional<SourceText> next();

 private:
  SourcePtr source_;
  std::size_t offset_ = 0;
};

/// Cuts off a `# comment` that follows a blank and stands outside quotes, and the blanks before it. For a
/// value that is known to be a number, size, boolean, keyword or expression: elsewhere `#` is data.
std::string_view without_comment(std::string_view value);

/// A character that word processors and web pages put in the place of a plain one.
struct Lookalike {
  std::size_t offset, length;
  /// "a no-break space", "a curly quote"
  std::string_view description;
  /// What was meant.
  std::string_view plain;
};
/// The first in the text. It is the likely cause when that text does not parse.
std::optional<Lookalike> find_lookalike(std::string_view text);
/// Throws an Error that points at the first, if there is one.
void refuse_lookalikes(const SourceText& text);

/// true, yes, t, false, no or f, in either case.
std::optional<bool> parse_boolean(std::string_view word);

}  // namespace roost::macro
