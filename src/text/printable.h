#pragma once

#include <string>
#include <string_view>

namespace roost::text {

/// Users' text as one harmless line: control characters, C1 ones included, become escapes such as `\n` and
/// `\x1b`. So it can neither drive a terminal nor forge a line of a table or a log.
std::string printable(std::string_view text);

/// The word as a POSIX shell would need it typed, quoted only where necessary.
std::string shell_word(std::string_view word);

/// Both at once, for a line that is to be pasted: a word with control characters is written as $'a\012b'.
std::string printable_shell_word(std::string_view word);

}  // namespace roost::text
