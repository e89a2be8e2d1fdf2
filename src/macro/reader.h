#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "macro/diagnostic.h"
#include "macro/lines.h"
#include "macro/scope.h"
#include "macro/table.h"

namespace roost::macro {

enum class Dialect { config, submit };

struct QueueStatement {
  /// Of the word `queue`.
  Position position;
  /// The rest of the line: trimmed, not expanded, and with any comment still on it.
  SourceText arguments;
};

struct ReadOptions {
  Dialect dialect = Dialect::config;
  /// The names that mean something to the caller, spelled as a likely fix should spell them.
  std::span<const std::string_view> known_names;
  /// Called for each `queue` statement of a submit file, while the table holds just what came before it.
  /// It may take the lines of an item list from `rest`.
  std::function<void(const QueueStatement&, Lines& rest)> on_queue;
  /// Called after each definition, with the table's entry.
  std::function<void(const Definition&)> on_definition;
  /// Where the relative paths of included files start; if empty, in the working directory.
  std::string_view folder;
  /// The subsystems that the scope answers for. In `SUBSYSTEM.A = $(A) x`, `$(A)` is the earlier value.
  std::span<const std::string> prefixes;
};

/// Carries out the statements of a submit or configuration file: definitions go into `table`, and warnings
/// are appended to `warnings`. Conditions and the names of included files are expanded in `scope`, which
/// must see the table. Throws Error at the first fault.
///
/// It may be called again with the same table, as for the `name=value` arguments of a command.
void read(const SourcePtr& source, const ReadOptions& options, Table& table, Scope& scope,
          std::vector<Diagnostic>& warnings);

/// Defines a macro from `name=value`, in which nothing is a comment, a continuation or a statement: an
/// environment variable, say. Returns false if the text does not begin with a name and `=`.
bool read_verbatim(const SourcePtr& source, Table& table, Scope& scope);

/// Whether the definition was made by a `use` statement or by the program, and not typed in a file.
bool is_generated(const Definition& definition);

}  // namespace roost::macro
