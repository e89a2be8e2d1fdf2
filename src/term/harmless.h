#pragma once

#include <string>
#include <string_view>

namespace roost::term {

/// Someone else's text, of many lines: as text::printable(), but tabs and newlines stay. Pieces that are made
/// harmless one by one are so together too.
std::string harmless(std::string_view text);

}  // namespace roost::term
