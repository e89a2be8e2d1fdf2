#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace roost::fuzz {

/// An input can hold several files. Each but the first begins after a line `==> NAME`, and is written to the
/// working folder, as a program. Returns the first.
std::string_view unpack(std::string_view input);

/// The same, and writes the first too.
void unpack_as(const std::string& name, std::string_view input);

/// A path in the working folder, for an input that names what is to be written to or removed.
std::string within_work(std::string_view name);

/// The first line without its end, and the rest.
std::pair<std::string_view, std::string_view> cut_line(std::string_view text);

}  // namespace roost::fuzz
