#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "classad/ad.h"

// Whole ads as text. Each writer sorts by name, ends with a newline, and writes all attributes unless `only`
// names some.
namespace roost::classad {

using Projection = std::span<const std::string>;

/// `Name = expression` lines in the old syntax, as `-long` prints them.
std::string to_long_form(const Ad& ad, Projection only = {});

/// `[ Name = expression; ... ]` on one line, as `-long:new` prints it.
std::string to_new_syntax(const Ad& ad, Projection only = {});

/// An object, a member a line. What is not a constant becomes `"\/Expr(...)\/"`.
std::string to_json(const Ad& ad, Projection only = {});

/// A `<c>` element. A document is xml_header, any number of these, and xml_footer.
std::string to_xml(const Ad& ad, Projection only = {});
inline constexpr std::string_view xml_header =
    "<?xml version=\"1.0\"?>\n<!DOCTYPE classads SYSTEM \"classads.dtd\">\n<classads>\n";
inline constexpr std::string_view xml_footer = "</classads>\n";

/// Reads ads in the long form, with blank lines between them, or in the new syntax. Takes a BOM and CRLF.
/// Throws SyntaxError, whose offset counts from the start of `text`.
std::vector<Ad> parse_ads(std::string_view text);

}  // namespace roost::classad
