#include "dialects/condor/ad_printer.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "classad/formats.h"
#include "dialects/condor/ad_files.h"
#include "dialects/condor/print_format.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

Layout chosen_layout(const CommandLine& line, Layout standard) {
  auto layout = layout_from_flags(line);
  if (const auto path = line.value("print-format")) {
    if (layout) throw UsageError{"-print-format does not go with -autoformat or -format"};
    layout = parse_print_format(read_input(*path), *path);
    layout->style.spaces_header = standard.style.spaces_header;
  }
  if (!layout) layout = std::move(standard);
  layout->style.line_limit = line_limit_of(line, layout->style.line_limit);
  return std::move(*layout);
}

std::vector<Column> columns_of(const Layout& layout) {
  std::vector<Column> columns;
  columns.reserve(layout.fields.size());
  for (const Field& field : layout.fields) columns.push_back(field.column);
  return columns;
}

/// Safe for JSON and the new syntax, whose strings never hold a bare newline.
std::string on_one_line(std::string_view text, std::string_view joint) {
  return text::join(text::split(text, "\n"), joint) + "\n";
}

}  // namespace

std::size_t limit_of(const CommandLine& line) {
  // HTCondor's scripts pass 0 or -1 for "no limit".
  const std::int64_t limit = line.number("limit", -1).value_or(-1);
  return limit <= 0 ? std::numeric_limits<std::size_t>::max() : static_cast<std::size_t>(limit);
}

std::size_t line_limit_of(const CommandLine& line, std::size_t standard) {
  const Argument* wide = line.find("wide");
  if (!wide) return standard;
  if (wide->modifiers.empty()) return 0;
  return static_cast<std::size_t>(Argument{.flag = "wide:", .values = {wide->modifiers}}.number());
}

AdPrinter::Form AdPrinter::form_of(const CommandLine& line) {
  const Argument* long_flag = line.find("long");
  const std::string_view form = long_flag ? long_flag->modifiers : "";
  if (line.has("jsonl") || form == "jsonl") return Form::json_lines;
  if (line.has("json") || form == "json") return Form::json;
  if (line.has("xml") || form == "xml") return Form::xml;
  if (form == "new") return Form::new_syntax;
  if (!form.empty() && form != "long" && form != "auto") {
    throw UsageError{
        fmt::format("-long has no form '{}'; it has long, new, json, jsonl and xml", text::printable(form))};
  }
  const bool has_fields = line.has("autoformat") || line.has("format") || line.has("print-format");
  return long_flag || (line.has("attributes") && !has_fields) ? Form::long_form : Form::table;
}

bool AdPrinter::is_customised(const CommandLine& line) {
  return form_of(line) != Form::table || line.has("autoformat") || line.has("format") ||
         line.has("print-format");
}

AdPrinter::AdPrinter(const CommandLine& line, Layout standard)
    : form_{form_of(line)},
      layout_{chosen_layout(line, std::move(standard))},
      table_{columns_of(layout_), layout_.style},
      limit_{limit_of(line)} {
  for (const std::string_view list : line.values("attributes")) {
    for (const std::string_view name : text::split(list)) attributes_.emplace_back(name);
  }
  // With -long or -json, the names after -autoformat pick the attributes.
  for (const std::string_view name : line.values("autoformat")) attributes_.emplace_back(name);
  if (line.has("autoformat")) attributes_.insert(attributes_.end(), {"ClusterId", "ProcId"});
}

Reads AdPrinter::reads() const {
  if (form_ != Form::table) return {attributes_, attributes_.empty() || layout_.filter};
  Reads reads{.is_everything = layout_.filter || !layout_.order.empty()};
  for (const Field& field : layout_.fields) {
    reads.add(field.term.expr);
    reads.is_everything |= field.renderer != nullptr;
  }
  return reads;
}

bool AdPrinter::add(const classad::Ad& ad) {
  if (is_full() || (layout_.filter && !classad::is_true(*layout_.filter, context_of(ad)))) return false;
  if (form_ != Form::table) {
    print_whole(ad);
  } else if (layout_.order.empty()) {
    print_row(ad);
  } else {
    to_sort_.push_back(ad);
  }
  ++count_;
  return true;
}

void AdPrinter::finish() {
  switch (form_) {
    case Form::table:
      sort_ads(to_sort_, layout_.order);
      for (const classad::Ad& ad : to_sort_) print_row(ad);
      return table_.finish();
    case Form::new_syntax: return print_text(count_ > 0 ? "}\n" : "");
    case Form::json: return print_text(count_ > 0 ? "]\n" : "");
    case Form::xml:
      if (count_ == 0) print_text(classad::xml_header);
      return print_text(classad::xml_footer);
    case Form::long_form:
    case Form::json_lines: return;
  }
}

void AdPrinter::print_row(const classad::Ad& ad) {
  const classad::Context context = context_of(ad);
  Table::Row row;
  row.reserve(layout_.fields.size());
  for (const Field& field : layout_.fields) {
    row.push_back(layout_.is_verbatim ? field.cell(context) : text::printable(field.cell(context)));
  }
  table_.add(std::move(row));
}

void AdPrinter::print_whole(const classad::Ad& ad) const {
  const bool is_first = count_ == 0;
  switch (form_) {
    case Form::new_syntax:
      return print_text((is_first ? "{\n" : ",\n") +
                        on_one_line(classad::to_new_syntax(ad, attributes_), " "));
    case Form::json: return print_text((is_first ? "[\n" : ",\n") + classad::to_json(ad, attributes_));
    case Form::json_lines: return print_text(on_one_line(classad::to_json(ad, attributes_), ""));
    case Form::xml:
      if (is_first) print_text(classad::xml_header);
      return print_text(classad::to_xml(ad, attributes_));
    default:
      if (const std::string lines = classad::to_long_form(ad, attributes_); !lines.empty())
        print_text(lines + "\n");
  }
}

}  // namespace roost::condor
