#pragma once

#include <string>
#include <string_view>

namespace roost::text {

/// Users' text as one harmless line: control characters, C1 ones included, marks of direction and separators
/// of lines become escapes such as `\n`, `\x1b` and `\u202e`. So it can neither drive a terminal, nor forge
/// or reorder a line of a table or a log.
std::string printable(std::string_view text);

/// Marks of direction do not count, since a name in Arabic or Hebrew may need them.
bool has_control_characters(std::string_view text);

/// The word as a POSIX shell would need it typed, quoted only where necessary.
std::string shell_word(std::string_view word);

/// Both at once, for a line that is to be pasted: a word with control characters is written as $'a\012b'.
std::string printable_shell_word(std::string_view word);

}  // namespace roost::text
