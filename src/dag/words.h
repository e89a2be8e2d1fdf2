#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "macro/diagnostic.h"
#include "macro/source.h"

namespace roost::dag {

/// In either case, and with `-` and `_` alike.
bool is_keyword(std::string_view word, std::string_view keyword);

/// Adds it unless there are many already: a file that is spliced a thousand times would repeat its own.
void add_warning(std::vector<macro::Diagnostic>& warnings, macro::Diagnostic warning);

/// What a statement is a view into. Nearly all are one line of their file, and need no copy.
struct Origin {
  /// Without one, it is the statement's own lines, joined.
  macro::SourcePtr file;
  macro::SourceText joined = {};

  macro::Position position_of(std::string_view part) const;
  macro::SourceText slice(std::string_view part) const;
};

struct Line {
  std::string_view text;
  const Origin* origin = nullptr;

  Line(std::string_view part, const Origin& whole) : text{part}, origin{&whole} {}
  explicit Line(const Origin& joined) : Line{joined.joined.text(), joined} {}
};

/// Takes a statement apart from left to right. The words are views into the line. Throws macro::Error.
class Words {
 public:
  /// `syntax` is the form of the statement, which is the fix of most faults.
  Words(const Line& line, std::string_view syntax);

  const Line& line() const { return line_; }
  /// The statement's first word, which has been taken.
  std::string_view keyword() const { return keyword_; }

  /// Empty at the end of the line, and at a comment.
  std::string_view next();
  std::string_view peek() const { return Words{*this}.next(); }
  bool at_end() const;
  /// Takes the next word if it is this one.
  bool take(std::string_view keyword);

  /// These fail at the end of the line, saying that `what` is missing.
  std::string_view word(std::string_view what);
  /// One with blanks stands in double quotes.
  std::string_view path(std::string_view what);
  int number(std::string_view what, int least = std::numeric_limits<int>::min(),
             int most = std::numeric_limits<int>::max());

  /// All that is left, comment or not.
  std::string_view rest() const;
  void skip(std::size_t bytes);
  /// Fails if a word is left.
  void finish();

  macro::Position position_of(std::string_view part) const { return line_.origin->position_of(part); }
  macro::Diagnostic warning(std::string_view part, std::string message, std::string fix = {}) const;
  [[noreturn]] void fail(std::string_view part, std::string message, std::string fix = {}) const;
  /// With the statement's form for a fix.
  [[noreturn]] void fail_syntax(std::string_view part, std::string message) const;

 private:
  Line line_;
  std::string_view syntax_, left_, keyword_;
};

}  // namespace roost::dag
