#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dialects/condor/flags.h"
#include "dialects/condor/printf_format.h"
#include "dialects/condor/renderers.h"
#include "dialects/condor/table.h"
#include "dialects/condor/terms.h"

// What a listing prints of each ad. The built-in tables, -print-format, -af and -format all come to this.
namespace roost::condor {

struct Field {
  Term term;
  Column column;
  PrintfFormat format{"%v"};
  Renderer renderer = nullptr;  ///< Takes the place of `format`.
  std::string label;
  std::optional<std::string> if_undefined;

  std::string cell(const classad::Context& context) const;
};

struct SortKey {
  classad::Expr expr;
  bool descending = false;
};

struct Layout {
  std::vector<Field> fields;
  TableStyle style;
  bool has_title = true;
  bool has_summary = true;
  bool is_verbatim = false;  ///< Cells are for scripts, and may hold newlines.
  std::optional<classad::Expr> filter;
  std::vector<SortKey> order;
};

/// The layout that the line's -autoformat and -format flags describe, if it has any. Throws UsageError.
std::optional<Layout> layout_from_flags(const CommandLine& line);

/// Stable. Numbers come first, then strings (slot2 before slot10), then everything else.
void sort_ads(std::vector<classad::Ad>& ads, std::span<const SortKey> order);

}  // namespace roost::condor
