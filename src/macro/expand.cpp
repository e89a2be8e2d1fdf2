#include "macro/expand.h"

#include <fmt/core.h>

#include "macro/expander.h"
#include "macro/limits.h"

namespace roost::macro {
namespace {

/// The definition that a plain reference takes its text from, if that is one of the table's.
const Definition* definition_behind(const Reference& reference, Scope& scope, const Table& table) {
  if (!reference.function.empty()) return nullptr;
  const std::string_view name = reference.body.substr(0, reference.body.find(':'));
  const Definition* definition = table.find(name);
  const std::optional<Macro> macro = definition != nullptr ? scope.find(name) : std::nullopt;
  if (!macro || macro->literal || macro->text.empty()) return nullptr;
  return definition->value.text().starts_with(macro->text) ? definition : nullptr;
}

Position locate(const SourceText& text, std::size_t offset, Scope& scope, const Table& table,
                std::size_t depth) {
  ReferenceScanner scanner{text.text()};
  std::size_t passed = 0;
  while (const std::optional<Reference> reference = scanner.next()) {
    const std::size_t start = text.offset_of(reference->whole);
    if (offset < start - passed) break;
    offset -= start - passed;

    const std::size_t size = expand(reference->whole, scope).size();
    if (offset < size) {
      const Definition* inner =
          depth < max_expansion_depth ? definition_behind(*reference, scope, table) : nullptr;
      const Position place =
          inner != nullptr ? locate(inner->value, offset, scope, table, depth + 1) : Position{};
      return place ? place : text.position_at(start);
    }
    offset -= size;
    passed = start + reference->whole.size();
  }
  return text.position_at(passed + offset);
}

}  // namespace

std::string expand(std::string_view text, Scope& scope, std::string_view name) {
  return Expander{scope, name, text}.expanded(text);
}

std::string expand(const SourceText& text, Scope& scope, const Table& table, std::string_view name) {
  try {
    return expand(text.text(), scope, name);
  } catch (const ExpansionError& error) {
    throw Error{to_diagnostic(error, table, text)};
  }
}

Diagnostic to_diagnostic(const ExpansionError& error, const Table& table, const SourceText& expanded) {
  Diagnostic diagnostic{.message = error.what(), .fix = error.fix};
  const Definition* definition = table.find(error.macro);
  if (error.macro.empty()) {
    diagnostic.position = expanded.position_at(error.offset);
  } else if (definition != nullptr && definition->value.position_at(error.offset)) {
    diagnostic.position = definition->value.position_at(error.offset);
  } else {
    diagnostic.position = expanded.position_at(0);
    diagnostic.message += fmt::format(" (in $({}))", error.macro);
  }
  return diagnostic;
}

Position locate_in_expansion(const SourceText& text, std::size_t offset, Scope& scope, const Table& table) {
  try {
    return locate(text, offset, scope, table, 0);
  } catch (const ExpansionError&) {
    return text.position_at(0);  // A random choice went another way this time.
  }
}

}  // namespace roost::macro
