#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// Text is taken to be UTF-8 and free of control characters. A byte that is not UTF-8 fills one column.
namespace roost::term {

/// The columns that the text fills: two for a wide character, none for a combining one.
std::size_t display_width(std::string_view text);

/// The bytes of the first character of a text that is not empty, or 0 if they are not UTF-8.
std::size_t utf8_length(std::string_view text);

/// The longest run of whole characters at the start that fits.
std::string_view start_within(std::string_view text, std::size_t columns);

/// The text if it fits, or else its start and "...".
std::string cut_to_width(std::string_view text, std::size_t columns);

/// Breaks text into lines at its blanks. A word that is too long gets a line to itself.
std::vector<std::string> wrap(std::string_view text, std::size_t columns);

}  // namespace roost::term
