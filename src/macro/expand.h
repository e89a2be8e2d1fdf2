#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "macro/diagnostic.h"
#include "macro/scope.h"
#include "macro/table.h"

namespace roost::macro {

/// A cycle, a limit passed, or a macro function that cannot use its arguments. It knows no file, since
/// stored text is expanded too; to_diagnostic() finds the place.
class ExpansionError : public std::runtime_error {
 public:
  ExpansionError(const std::string& message, std::string macro_name, std::size_t at, std::string likely_fix)
      : std::runtime_error{message}, macro{std::move(macro_name)}, offset{at}, fix{std::move(likely_fix)} {}

  /// The macro whose text holds the fault, or empty for the text that was given to expand().
  std::string macro;
  std::size_t offset;
  std::string fix;
};

/// `name` is the macro whose text this is, if any. Throws ExpansionError.
std::string expand(std::string_view text, Scope& scope, std::string_view name = {});

/// The same, but throws an Error that points into `text` or at one of the table's definitions.
std::string expand(const SourceText& text, Scope& scope, const Table& table, std::string_view name = {});

/// `expanded` is the text that was given to expand(); it is pointed at if the table lacks the macro.
Diagnostic to_diagnostic(const ExpansionError& error, const Table& table, const SourceText& expanded = {});

/// Where the byte at `offset` of the expansion of `text` was typed. It follows plain references into the
/// table's definitions, and stops at a reference whose value comes from elsewhere. This expands again.
Position locate_in_expansion(const SourceText& text, std::size_t offset, Scope& scope, const Table& table);

/// A text whose expansion is exactly `text`, in any scope.
std::string escape(std::string_view text);

/// What a text refers to directly, as views into it.
struct References {
  /// Includes each argument of a macro function that would be looked up as a name.
  std::vector<std::string_view> macros;
  std::vector<std::string_view> environment;
  /// Some name is itself made by a macro, as in `$(v$(k))`, so the lists are not complete.
  bool computed_names = false;
};
References scan_references(std::string_view text);

}  // namespace roost::macro
