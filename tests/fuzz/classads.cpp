// Expressions, whole ads, and the formats that ads are printed in.
#include "classad/effort.h"
#include "classad/evaluate.h"
#include "classad/formats.h"
#include "dialects/condor/print_format.h"
#include "files.h"
#include "target.h"
#include "text/strings.h"

namespace roost::fuzz {
namespace {

using classad::Ad;
using classad::Syntax;

/// A tenth of the usual, since this build is slow.
constexpr std::uint64_t most_steps = 100'000;

const std::vector<Ad>& usual_ads() {
  static const std::vector<Ad> ads = classad::parse_ads(R"(
      [a = 1; b = a + 1; r = 2.5; s = "Text"; t = true; u = undefined; e = error; l = {1, "a", [x = a]};
       loop = loop; Owner = "ada"; ClusterId = 1; ProcId = 0; JobStatus = 2; QDate = 1750000000]
      [a = 7; Memory = 9223372036854775807; Name = "slot1@head"; QDate = -1e300; JobStatus = 99; s = TARGET.s])");
  return ads;
}

/// `- 1` and `- 0` are written as HTCondor writes them, and read back as the constants -1 and 0.
std::string packed(std::string_view text) { return text::join(text::split(text, " -"), ""); }

std::string value_of(const classad::Expr& expr) {
  const classad::Allowance allowance{most_steps};
  const classad::Value value = classad::evaluate(
      expr, {.my = &usual_ads()[0], .target = &usual_ads()[1], .now = 1'750'000'000, .seed = 1});
  return value.is_number() ? classad::unparse(value) : packed(classad::unparse(value));
}

void try_expression(std::string_view input) {
  for (const Syntax syntax : {Syntax::current, Syntax::old}) {
    classad::Expr expr;
    try {
      expr = classad::parse(input, syntax);
    } catch (const classad::SyntaxError& error) {
      expect(error.offset <= input.size(), "a syntax error points into the text");
      continue;
    }
    const classad::Expr again = classad::parse(classad::unparse(expr));
    expect_same(packed(classad::unparse(again)), packed(classad::unparse(expr)), "an expression reads back");
    expect_same(value_of(again), value_of(expr), "an expression keeps its value");
    classad::unparse(expr, Syntax::old);
    classad::references(expr);
    classad::unknown_functions(expr);
    classad::conjuncts(expr);
  }
}

void try_ads(std::string_view input) {
  std::vector<Ad> ads;
  try {
    ads = classad::parse_ads(input);
  } catch (const classad::SyntaxError& error) {
    return expect(error.offset <= input.size(), "a syntax error points into the text");
  }
  const classad::Allowance allowance{most_steps};
  for (const Ad& ad : ads) {
    const std::string text = classad::to_new_syntax(ad);
    expect_same(packed(classad::to_new_syntax(classad::parse_ads(text).at(0))), packed(text),
                "an ad reads back the same");
    classad::to_long_form(ad);
    classad::to_json(ad);
    classad::to_xml(ad);
    for (const classad::Attribute& attribute : ad.own_attributes())
      classad::evaluate(attribute.name, {.my = &ad, .target = &ads.back(), .seed = 1});
  }
}

void try_print_format(std::string_view input) {
  const classad::Allowance allowance{most_steps};
  accepts([&] {
    const condor::PrintfFormat format{condor::unescape(cut_line(input).first)};
    for (const char* term : {"a", "r", "s", "u", "l", "Memory", "QDate"})
      format.apply(condor::Term{term}, {.my = &usual_ads()[0], .target = &usual_ads()[1]});
  });
  accepts([&] {
    const condor::Layout layout = condor::parse_print_format(input);
    std::vector<Ad> ads = usual_ads();
    condor::sort_ads(ads, layout.order);
    std::vector<condor::Column> columns;
    columns.reserve(layout.fields.size());
    for (const condor::Field& field : layout.fields) columns.push_back(field.column);
    condor::Table table{columns, layout.style};
    for (const Ad& ad : ads) {
      condor::Table::Row row;
      for (const condor::Field& field : layout.fields) row.push_back(field.cell({.my = &ad}));
      table.add(std::move(row));
    }
    table.finish();
  });
}

const Target expression{"expression", try_expression};
const Target ads{"ads", try_ads};
const Target print_format{"print-format", try_print_format};

}  // namespace
}  // namespace roost::fuzz
