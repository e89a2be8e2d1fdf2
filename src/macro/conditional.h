#pragma once

#include <string_view>
#include <vector>

#include "macro/diagnostic.h"
#include "macro/scope.h"
#include "macro/table.h"

namespace roost::macro {

/// Follows the if, elif, else and endif lines of one file.
class Conditionals {
 public:
  Conditionals(Scope& scope, const Table& table, std::vector<Diagnostic>& warnings)
      : scope_{scope}, table_{table}, warnings_{warnings} {}

  /// Returns false if the line is none of the four. Throws Error.
  bool follow(const SourceText& line);
  /// Whether the lines that come now count.
  bool active() const { return open_.empty() || open_.back().state == State::taking; }
  /// The innermost `if` that has no `endif` yet, or nowhere.
  Position unclosed() const { return open_.empty() ? Position{} : open_.back().position; }

 private:
  enum class State { seeking, taking, done };
  struct If {
    Position position;
    State state;
    bool has_else = false;
  };

  If& innermost(const SourceText& line, std::string_view keyword);
  void open(const SourceText& line, std::string_view condition);
  void branch(If& block, const SourceText& line, std::string_view condition);
  bool holds(const SourceText& condition);

  Scope& scope_;
  const Table& table_;
  std::vector<Diagnostic>& warnings_;
  std::vector<If> open_;
};

}  // namespace roost::macro
