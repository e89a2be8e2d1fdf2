#pragma once

#include <string>
#include <string_view>

namespace roost::term {

/// Any bytes as the text of an element or an attribute. What XML 1.0 cannot hold at all, which is most
/// control characters and all that is not UTF-8, becomes an escape such as `\x1b`.
std::string xml_text(std::string_view text);

}  // namespace roost::term
