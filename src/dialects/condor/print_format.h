#pragma once

#include <string_view>

#include "dialects/condor/layout.h"

namespace roost::condor {

/// Reads the language of -print-format files, in which the built-in tables are written too:
///
///     SELECT NOSUMMARY
///       Owner AS OWNER WIDTH -14
///       QDate AS SUBMITTED PRINTAS QDATE
///     WHERE JobStatus == 1
///
/// Throws UsageError, which starts with `file_name` and the line.
Layout parse_print_format(std::string_view text, std::string_view file_name = "built-in table");

}  // namespace roost::condor
