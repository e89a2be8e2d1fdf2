#pragma once

#include <string_view>

#include "macro/scope.h"
#include "macro/statement.h"

namespace roost::macro {

/// Fetches what `include [ifexist] [command [into FILE]] : ...` names. `directive` is a view into `line`.
/// Returns null if `ifexist` excuses its absence. Throws Error.
SourcePtr load_included(const SourceText& line, const Directive& directive, std::string_view folder,
                        Scope& scope, const Table& table);

}  // namespace roost::macro
