#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>

#include "term/output.h"
#include "term/xml.h"

namespace roost::gridengine {

/// A document in `qstat`'s layout: an element to a line, indented by its depth. A tag is a name, and after a
/// blank any attributes.
class XmlWriter {
 public:
  XmlWriter(term::Output& out, std::string_view root, std::string_view schema) : out_{out} {
    out_.line("<?xml version='1.0'?>");
    open(schema.empty() ? fmt::format("{} ", root)
                        : fmt::format("{}  xmlns:xsd=\"{}/qstat/{}.xsd\"", root, schemas, schema));
  }

  /// Only a name, by which tools tell this format from Univa's.
  static constexpr std::string_view schemas =
      "http://arc.liv.ac.uk/repos/darcs/sge/source/dist/util/resources/schemas";

  void open(std::string_view tag) {
    out_.line(fmt::format("{:{}}<{}>", "", indent(), tag));
    open_.emplace_back(name_in(tag));
  }

  void close(int elements = 1) {
    for (; elements > 0; --elements) {
      const std::string name = std::move(open_.back());
      open_.pop_back();
      out_.line(fmt::format("{:{}}</{}>", "", indent(), name));
    }
  }

  void leaf(std::string_view tag, std::string_view text) {
    out_.line(fmt::format("{:{}}<{}>{}</{}>", "", indent(), tag, term::xml_text(text), name_in(tag)));
  }
  void leaf(std::string_view tag, std::int64_t number) { leaf(tag, std::to_string(number)); }
  void leaf_unless_empty(std::string_view tag, std::string_view text) {
    if (!text.empty()) leaf(tag, text);
  }

  void finish() { close(static_cast<int>(open_.size())); }

 private:
  static std::string_view name_in(std::string_view tag) { return tag.substr(0, tag.find(' ')); }
  std::size_t indent() const { return 2 * open_.size(); }

  term::Output& out_;
  std::vector<std::string> open_;
};

}  // namespace roost::gridengine
