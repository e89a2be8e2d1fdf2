#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "submit/draft.h"

// The two syntaxes of `arguments` and `environment`, and the other small languages within a value.
// The new syntax stands in double quotes.
namespace roost::submit {

/// Without the double quotes around all of it, if it has them, and any comment after those.
std::string_view unquoted(std::string_view text);

/// What stands between the double quotes, in the form that split_words() reads.
std::string new_syntax_words(const Given& given);

/// Arguments in the old syntax, with one blank between them.
std::string old_syntax_arguments(const Given& given);

using Variables = std::map<std::string, std::string>;
/// In either syntax.
void read_variables(const Given& given, Variables& variables);

/// Whether a `getenv` list such as `LAB_*, !LAB_KEY` takes this variable.
bool is_selected(std::string_view variable, const std::vector<std::string_view>& patterns);

}  // namespace roost::submit
