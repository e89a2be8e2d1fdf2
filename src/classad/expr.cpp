#include "classad/expr.h"

#include "classad/tree.h"
#include "text/strings.h"

namespace roost::classad {
namespace {

void add_conjuncts(const Expr& expr, std::vector<Expr>& clauses) {
  const Expr* bare = &expr;
  while (const auto* parentheses = form_of<Parentheses>(*bare)) bare = &parentheses->inner;

  const auto* chain = form_of<Chain>(*bare);
  if (!chain || chain->links.front().op != Operator::logical_and) {
    clauses.push_back(*bare);
    return;
  }
  add_conjuncts(chain->first, clauses);
  for (const auto& link : chain->links) add_conjuncts(link.operand, clauses);
}

}  // namespace

Name::Name(std::string spelling) : text{std::move(spelling)}, hash{Ad::hash(text)} {
  static constexpr std::pair<std::string_view, Meaning> meanings[] = {
      {"my", Meaning::my},         {"self", Meaning::self},
      {"target", Meaning::target}, {"other", Meaning::other},
      {"parent", Meaning::parent}, {"root", Meaning::root},
      {"toplevel", Meaning::root}, {"CurrentTime", Meaning::current_time}};
  for (const auto& [word, its_meaning] : meanings) {
    if (text::equal_ignoring_case(text, word)) meaning = its_meaning;
  }
}

Reference::Scope Selection::scope() const {
  const auto* prefix = form_of<Name>(ad);
  if (prefix && prefix->meaning == Name::Meaning::my) return Reference::Scope::my;
  if (prefix && prefix->meaning == Name::Meaning::target) return Reference::Scope::target;
  return Reference::Scope::none;
}

Expr::Expr(Value literal) : Expr{make_expr(std::move(literal))} {}

const Value* Expr::literal() const {
  const auto* value = form_of<Value>(*this);
  return value && !holds_ads(*value) ? value : nullptr;
}

const Ad* Expr::literal_ad() const {
  const auto* value = form_of<Value>(*this);
  return value ? value->as_ad() : nullptr;
}

std::vector<Expr> conjuncts(const Expr& expr) {
  std::vector<Expr> clauses;
  add_conjuncts(expr, clauses);
  return clauses;
}

}  // namespace roost::classad
