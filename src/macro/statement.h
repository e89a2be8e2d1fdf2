#pragma once

#include <optional>
#include <string_view>

#include "macro/reader.h"

// The shapes that a line can have, and what to say of one that has none of them.
namespace roost::macro {

/// The trimmed rest of a line that begins with this word, in either case. The view is into `line`.
std::optional<std::string_view> after_keyword(std::string_view line, std::string_view keyword);

/// `name = value` or `name @=tag`, as views into the line.
struct Assignment {
  /// It may hold references to macros, and in a submit file may begin with `+`.
  std::string_view name;
  bool is_block = false;
  /// The value, or the block's tag.
  std::string_view rest;
};
std::optional<Assignment> parse_assignment(std::string_view line, Dialect dialect);

/// `keyword options : argument`, as views into the line.
struct Directive {
  std::string_view options, argument;
};
std::optional<Directive> parse_directive(std::string_view line, std::string_view keyword);

/// Throws an Error that says why the line is no statement, and what was likely meant.
[[noreturn]] void refuse_line(const SourceText& line, const ReadOptions& options);

}  // namespace roost::macro
