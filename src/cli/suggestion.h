#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace roost::cli {

struct KnownName {
  std::string_view name;
  /// Other tools' names for it, between blanks.
  std::string_view elsewhere = {};
};

/// What someone who typed this unknown word most likely meant: by habit, as an abbreviation, or by a slip.
std::optional<std::string_view> suggest(std::string_view word, std::span<const KnownName> known);

}  // namespace roost::cli
