#pragma once

#include <string>
#include <string_view>

#include "macro/scope.h"

namespace roost::macro {

/// Whether this is `F` and then only its options, as in `Fnx`.
bool is_file_function(std::string_view function);

/// What $F makes of a path. The options, in any order and case:
///
///     f  make it absolute first      p  all its folders       d  the last folder; each further d, one more
///     n  name without extension      x  extension             b  no `/` after folders, no `.` before x
///     q  in double quotes            a  with q, single ones   u, w  with Unix or Windows separators
std::string file_parts(std::string_view options, std::string_view path, Scope& scope);

}  // namespace roost::macro
