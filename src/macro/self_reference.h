#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "macro/scope.h"
#include "macro/table.h"

namespace roost::macro {

/// Makes `A = $(A) x` build on the earlier value of A, while references to other macros stay lazy.
class SelfReferences {
 public:
  SelfReferences(Table& table, Scope& scope, std::span<const std::string> prefixes)
      : table_{table}, scope_{scope}, prefixes_{prefixes} {}

  /// The definition must then be put in the table, since the earlier one may have given up its text.
  /// Throws Error.
  void resolve(Definition& definition);

 private:
  const SourceText& earlier_value(std::string_view defined, std::string_view referred_to);

  Table& table_;
  Scope& scope_;
  std::span<const std::string> prefixes_;
  SourceText outside_value_;
  std::size_t bytes_copied_ = 0;
};

}  // namespace roost::macro
