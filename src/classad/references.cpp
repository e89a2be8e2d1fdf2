#include <set>

#include "classad/effort.h"
#include "classad/expr.h"
#include "classad/function.h"
#include "classad/tree.h"
#include "text/strings.h"

namespace roost::classad {
namespace {

/// Walks an expression, and notes what it depends on and which of its functions do not exist.
class Survey {
 public:
  explicit Survey(const Expr& expr) { visit(expr); }

  References found;
  std::vector<std::string> unknown_functions;

 private:
  using Meaning = Name::Meaning;

  void note(Reference::Scope scope, const Name& name) {
    if (name.meaning == Meaning::current_time) found.reads_clock = true;
    if (seen_.emplace(scope, text::lower(name.text)).second) found.attributes.push_back({scope, name.text});
  }

  void visit(const Expr& expr) {
    count_steps(1);
    std::visit([this](const auto& form) { visit(form); }, expr.node().form);
  }

  void visit(const Value& value) {
    if (!holds_ads(value)) return;
    if (const auto* items = value.as_list()) {
      for (const Value& item : *items) visit(item);
      return;
    }
    enclosing_.push_back(value.as_ad());
    for (const Attribute& attribute : value.as_ad()->attributes()) visit(attribute.expr);
    enclosing_.pop_back();
  }

  void visit(const Name& name) {
    for (const Ad* ad : enclosing_) {
      if (ad->find(name.text, name.hash)) return;
    }
    // A whole ad, taken as a value, gives the way to any of its attributes.
    if (name.meaning != Meaning::nothing && name.meaning != Meaning::current_time) found.is_open_ended = true;
    note(Reference::Scope::none, name);
  }

  void visit(const RootName& root) { note(Reference::Scope::my, root.name); }

  void visit(const Selection& selection) {
    // What a nested ad lacks is sought in the ads around it.
    if (selection.scope() == Reference::Scope::none) visit(selection.ad);
    note(selection.scope(), selection.name);
  }

  void visit(const Subscript& subscript) {
    visit(subscript.container);
    visit(subscript.index);
  }

  void visit(const Parentheses& parentheses) { visit(parentheses.inner); }
  void visit(const Unary& unary) { visit(unary.operand); }

  void visit(const Chain& chain) {
    visit(chain.first);
    for (const auto& link : chain.links) visit(link.operand);
  }

  void visit(const Conditional& conditional) {
    for (const auto& [condition, result] : conditional.cases) {
      visit(condition);
      visit(result);
    }
    visit(conditional.otherwise);
  }

  void visit(const ListOf& list) {
    for (const Expr& item : list.items) visit(item);
  }

  void visit(const Invocation& call) {
    if (!call.function) {
      if (unknown_.insert(text::lower(call.name)).second) unknown_functions.push_back(call.name);
    } else {
      const Reads reads = call.function->reads;
      found.reads_clock |= reads == Reads::anything || (reads == Reads::clock && call.arguments.empty());
      found.is_random |= reads == Reads::anything || reads == Reads::chance;
      found.is_open_ended |= reads == Reads::anything || reads == Reads::other_scopes;
    }
    for (const Expr& argument : call.arguments) visit(argument);
  }

  std::set<std::pair<Reference::Scope, std::string>> seen_;
  std::set<std::string> unknown_;
  std::vector<const Ad*> enclosing_;
};

}  // namespace

References references(const Expr& expr) { return Survey{expr}.found; }

std::vector<std::string> unknown_functions(const Expr& expr) { return Survey{expr}.unknown_functions; }

}  // namespace roost::classad
