#include "dialects/torque/status_text.h"

#include <algorithm>

#include <fmt/core.h>

#include "dialects/posix/listing.h"
#include "dialects/torque/node_specs.h"
#include "term/width.h"
#include "term/xml.h"
#include "text/calendar.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

constexpr std::size_t line_columns = 78, tab_columns = 8;

/// A line ends after a comma if what is up to the next one does not fit, and otherwise where it is full.
/// Readers undo that by deleting each newline and tab.
void append_folded(std::string& out, std::string_view value, std::size_t column) {
  const auto fold = [&] {
    out += "\n\t";
    column = tab_columns;
  };
  for (bool is_first = true; !value.empty(); is_first = false) {
    std::string_view item = value.substr(0, std::min(value.find(','), value.size() - 1) + 1);
    value.remove_prefix(item.size());
    if (!is_first && column + item.size() > line_columns) fold();
    while (!item.empty()) {
      if (column >= line_columns) fold();
      const std::size_t bytes = std::max<std::size_t>(term::utf8_length(item), 1);
      out += item.substr(0, bytes);
      item.remove_prefix(bytes);
      ++column;
    }
  }
}

std::string shown_value(const Attribute& attribute) {
  if (!attribute.is_time) return text::printable(attribute.value);
  return text::calendar_time("%a %b %e %H:%M:%S %Y",
                             text::to_number<std::int64_t>(attribute.value).value_or(0) * 1000);
}

}  // namespace

std::string_view value_of(std::span<const Attribute> attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? std::string_view{} : found->value;
}

std::string full_text(std::string_view heading, std::span<const Attribute> attributes, Folding folding) {
  std::string out = text::printable(heading) + '\n';
  for (const Attribute& attribute : attributes) {
    const std::size_t start = out.size();
    out.append("    ").append(attribute.name).append(" = ");
    const std::size_t column = out.size() - start;
    const std::string value = shown_value(attribute);
    if (folding == Folding::none || column + value.size() <= line_columns) {
      out += value;
    } else {
      append_folded(out, value, column);
    }
    out += '\n';
  }
  return out += '\n';
}

std::string xml_elements(std::span<const Attribute> attributes) {
  std::string out;
  std::string_view open_group;
  const auto enter = [&](std::string_view group) {
    if (group == open_group) return;
    if (!open_group.empty()) out += fmt::format("</{}>", open_group);
    if (!group.empty()) out += fmt::format("<{}>", group);
    open_group = group;
  };
  for (const Attribute& attribute : attributes) {
    const std::string_view name = attribute.name;
    const std::size_t dot = name.find('.');
    enter(dot == std::string_view::npos ? std::string_view{} : name.substr(0, dot));
    out += fmt::format("<{0}>{1}</{0}>", name.substr(dot + 1), term::xml_text(attribute.value));
  }
  enter({});
  return out;
}

std::string size_text(std::string_view size, SizeStyle style) {
  const std::optional<std::int64_t> bytes = parse_bytes(size);
  if (!bytes || style == SizeStyle::as_it_is) return std::string{size};
  const bool is_gigabytes = style == SizeStyle::gigabytes;
  const std::int64_t unit = is_gigabytes ? 1 << 30 : 8 << 20;
  return fmt::format("{}{}", (*bytes + unit - 1) / unit, is_gigabytes ? "gb" : "mw");
}

}  // namespace roost::torque
