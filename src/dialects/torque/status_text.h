#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Torque describes a job, a queue and the server alike: as a name and a list of attributes.
namespace roost::torque {

struct Attribute {
  /// `queue`, or a group and its member, such as `Resource_List.mem`. Each part is fit to name an XML
  /// element.
  std::string name;
  /// Any bytes.
  std::string value;
  /// The value is seconds since 1970. XML leaves it so, and the other forms give a date.
  bool is_time = false;
};
using Attributes = std::vector<Attribute>;

/// Empty if there is none of this name.
std::string_view value_of(std::span<const Attribute> attributes, std::string_view name);

enum class Folding { at_78_columns, none };

/// As `qstat -f`: the heading, a line for each attribute, and an empty line.
std::string full_text(std::string_view heading, std::span<const Attribute> attributes, Folding folding);

/// The elements of `qstat -x`. A group's members must follow each other.
std::string xml_elements(std::span<const Attribute> attributes);

enum class SizeStyle { as_it_is, gigabytes, megawords };

/// "4gb" or "512mw", rounded up. What is not a size stays as it is.
std::string size_text(std::string_view size, SizeStyle style);

}  // namespace roost::torque
