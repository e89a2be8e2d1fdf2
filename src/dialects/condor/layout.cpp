#include "dialects/condor/layout.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <fmt/core.h>

#include "text/printable.h"

namespace roost::condor {
namespace {

void add_autoformat(Layout& layout, const Argument& argument) {
  constexpr std::string_view known = "jlhVr,tng";
  if (const std::size_t at = argument.modifiers.find_first_not_of(known); at != std::string_view::npos) {
    throw UsageError{fmt::format("-autoformat has no modifier '{}'; it has {}",
                                 text::printable(argument.modifiers.substr(at, 1)), known)};
  }
  const auto has = [&](char modifier) { return argument.modifiers.find(modifier) != std::string_view::npos; };
  const auto last_of = [&](std::string_view rivals) {
    const std::size_t at = argument.modifiers.find_last_of(rivals);
    return at == std::string_view::npos ? '\0' : argument.modifiers[at];
  };
  TableStyle& style = layout.style;
  style.row_prefix = has('g') ? "\n" : "";
  style.row_suffix = "\n";
  style.cell_prefix = has('t') ? "\t" : has('g') ? "" : " ";
  style.cell_suffix = last_of(",n") == 'n' ? "\n" : has(',') ? "," : "";
  style.has_header |= has('h');

  const auto add = [&](std::string_view term, std::string_view heading, std::string_view label) -> Field& {
    return layout.fields.emplace_back(
        Field{.term = Term{term},
              .column = {.heading = std::string{heading}, .fits = has('h')},
              .label = has('l') && !has('h') ? fmt::format("{} = ", label) : ""});
  };
  if (has('j')) {
    Field& id = add(R"(strcat(ClusterId, ".", ProcId))", " ID", "ID");
    if (has('h')) id.renderer = find_renderer("JOB_ID");
  }
  for (const std::string_view term : argument.values) {
    add(term, term, term).format = PrintfFormat{has('r') ? "%r" : has('V') ? "%V" : "%v"};
  }
}

int compare(const classad::Value& a, const classad::Value& b) {
  const auto rank = [](const classad::Value& value) {
    return !std::isnan(value.as_real().value_or(NAN)) ? 0 : value.is_string() ? 1 : 2;
  };
  if (rank(a) != rank(b) || rank(a) == 2) return rank(a) - rank(b);
  if (a.is_string()) return ::strverscmp(a.as_string()->c_str(), b.as_string()->c_str());
  return a.as_real() < b.as_real() ? -1 : a.as_real() > b.as_real() ? 1 : 0;
}

}  // namespace

std::string Field::cell(const classad::Context& context) const {
  const bool needs_value = renderer || if_undefined;
  const classad::Value value = needs_value ? classad::evaluate(term.expr, context) : classad::Value{};
  std::optional<std::string> text;
  if (renderer) {
    text = renderer(value, context);
  } else if (!if_undefined || !value.is_undefined()) {
    text = format.apply(term, context);
  }
  return label + (text ? *text : if_undefined.value_or(std::string(format.width(), ' ')));
}

std::optional<Layout> layout_from_flags(const CommandLine& line) {
  Layout layout{.style = {.row_suffix = "", .cell_suffix = "", .has_header = false},
                .has_title = false,
                .has_summary = false,
                .is_verbatim = true};
  for (const Argument& argument : line.arguments()) {
    if (argument.flag == "autoformat") add_autoformat(layout, argument);
    if (argument.flag == "format") {
      layout.fields.push_back(
          {.term = Term{argument.values[1]}, .format = PrintfFormat{unescape(argument.values[0])}});
    }
  }
  return layout.fields.empty() ? std::nullopt : std::optional{std::move(layout)};
}

void sort_ads(std::vector<classad::Ad>& ads, std::span<const SortKey> order) {
  struct Keyed {
    std::vector<classad::Value> keys;
    classad::Ad* ad;
  };
  std::vector<Keyed> keyed;
  for (classad::Ad& ad : ads) {
    Keyed& entry = keyed.emplace_back(Keyed{{}, &ad});
    for (const SortKey& key : order) entry.keys.push_back(classad::evaluate(key.expr, context_of(ad)));
  }
  std::ranges::stable_sort(keyed, [&](const Keyed& a, const Keyed& b) {
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (const int sign = compare(a.keys[i], b.keys[i])) return (sign < 0) != order[i].descending;
    }
    return false;
  });
  std::vector<classad::Ad> sorted;
  sorted.reserve(ads.size());
  for (const Keyed& entry : keyed) sorted.push_back(std::move(*entry.ad));
  ads = std::move(sorted);
}

}  // namespace roost::condor
