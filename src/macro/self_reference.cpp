#include "macro/self_reference.h"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "macro/expand.h"
#include "macro/file_parts.h"
#include "macro/limits.h"
#include "macro/reference.h"
#include "text/strings.h"

namespace roost::macro {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// For all the definitions of a file together.
constexpr std::size_t max_bytes_copied = 4 * max_file_bytes;

std::string_view without_prefix(std::string_view name, std::span<const std::string> prefixes) {
  for (const std::string& prefix : prefixes) {
    if (text::starts_with_ignoring_case(name, prefix) && name.substr(prefix.size()).starts_with('.')) {
      return name.substr(prefix.size() + 1);
    }
  }
  return name;
}

/// Each `$(name)`, `$(name:default)` and `$F(name)`, also within references to other macros.
std::vector<Reference> references_to(std::string_view name, std::string_view other_name,
                                     std::string_view text) {
  std::vector<Reference> found;
  for (std::size_t at = next_dollar(text, 0); at != npos; at = next_dollar(text, at + 1)) {
    const std::optional<std::string_view> function = opening(text.substr(at));
    if (!function || !(function->empty() || is_file_function(*function))) continue;
    const std::size_t open = at + 1 + function->size();
    const std::string_view named = text.substr(open + 1, name_length(text.substr(open + 1)));
    const std::string_view after = text.substr(open + 1 + named.size(), 1);
    if (after != ")" && !(after == ":" && function->empty())) continue;
    if (!text::equal_ignoring_case(named, name) && !text::equal_ignoring_case(named, other_name)) continue;

    const std::size_t close = closing(text, open);
    if (close == npos) break;
    found.push_back({text.substr(at, close + 1 - at), *function, text.substr(open + 1, close - open - 1)});
    at = close;
  }
  return found;
}

}  // namespace

const SourceText& SelfReferences::earlier_value(std::string_view defined, std::string_view referred_to) {
  if (const Definition* earlier = table_.find(defined)) return earlier->value;
  if (const Definition* earlier = table_.find(referred_to)) return earlier->value;
  const Macro macro = scope_.find(referred_to).value_or(Macro{});
  return outside_value_ = SourceText{macro.literal ? escape(macro.text) : std::string{macro.text}};
}

void SelfReferences::resolve(Definition& definition) {
  const SourceText& typed = definition.value;
  const std::vector<Reference> references =
      references_to(definition.name, without_prefix(definition.name, prefixes_), typed.text());
  if (references.empty()) return;

  SourceText value;
  std::size_t passed = 0;
  for (const Reference& reference : references) {
    const std::size_t start = typed.offset_of(reference.whole);
    const std::string_view name = reference.body.substr(0, reference.body.find(':'));
    const SourceText& earlier = earlier_value(definition.name, name);
    if (start > passed) value.append(typed.slice(passed, start - passed));
    passed = start + reference.whole.size();

    Definition* replaced = table_.find(definition.name);
    if (reference.function.empty() && earlier.text().empty()) {
      value.append(typed.slice(reference.body.substr(std::min(name.size() + 1, reference.body.size()))));
    } else if (reference.function.empty() && start == 0 && references.size() == 1 && replaced != nullptr) {
      // So a list that grows line by line is not copied each time.
      value = std::exchange(replaced->value, {});
    } else if (reference.function.empty()) {
      bytes_copied_ += earlier.text().size();
      value.append(earlier);
    } else {
      bytes_copied_ += earlier.text().size();
      value.append(file_parts(reference.function.substr(1), earlier.text(), scope_),
                   typed.position_at(start));
    }

    if (value.text().size() > max_expanded_bytes) {
      throw Error{typed.position_at(start), fmt::format("{} grows past the limit of {} MiB", backquoted(name),
                                                        max_expanded_bytes >> 20)};
    }
    if (bytes_copied_ > max_bytes_copied) {
      throw Error{typed.position_at(start), backquoted(name) + " is rebuilt too many times",
                  fmt::format("add to its end, as in `{0} = $({0}) more`", name)};
    }
  }
  value.append(typed.slice(passed));
  definition.value = std::move(value);
}

}  // namespace roost::macro
