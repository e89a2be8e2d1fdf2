#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "classad/budget.h"

namespace roost::classad {

/// A Perl-compatible regular expression whose work is paid for from a budget.
class Pattern {
 public:
  struct Match {
    std::size_t begin, end;
    std::vector<std::string_view> groups;  ///< The whole match, then each group; empty if it took no part.
  };

  /// Of `options`, the letters i, m, s and x count. Nothing if the pattern is not valid.
  static std::optional<Pattern> compile(std::string_view source, std::string_view options, Budget& budget);

  /// The first match that starts at `from` or later.
  std::optional<Match> search(std::string_view subject, std::size_t from = 0) const;

 private:
  struct Compiled;
  Pattern(std::shared_ptr<const Compiled> compiled, Budget& budget)
      : compiled_{std::move(compiled)}, budget_{&budget} {}

  std::shared_ptr<const Compiled> compiled_;
  Budget* budget_;
};

}  // namespace roost::classad
