#include "macro/expander.h"

#include <utility>

#include <fmt/core.h>

#include "classad/effort.h"
#include "macro/expand.h"
#include "macro/functions.h"
#include "macro/limits.h"
#include "text/strings.h"

namespace roost::macro {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// The `:` before a default. One inside a nested reference does not count.
std::size_t default_colon(std::string_view body) {
  for (std::size_t i = 0; i < body.size(); ++i) {
    if (body[i] == ':') return i;
    if (body[i] == '(') i = closing(body, i);
  }
  return npos;
}

}  // namespace

void Expander::append(std::string& out, std::string_view text) {
  ReferenceScanner scanner{text};
  const char* copied_to = text.data();
  while (const std::optional<Reference> reference = scanner.next()) {
    out.append(copied_to, static_cast<std::size_t>(reference->whole.data() - copied_to));
    append_reference(out, *reference);
    copied_to = reference->whole.data() + reference->whole.size();
  }
  out.append(copied_to, static_cast<std::size_t>(text.data() + text.size() - copied_to));
}

std::string Expander::expanded(std::string_view text) {
  std::string result;
  append(result, text);
  return result;
}

void Expander::append_reference(std::string& out, const Reference& reference) {
  if (reference.function.empty() && text::equal_ignoring_case(reference.body, "DOLLAR")) {
    out += '$';
    return;
  }
  if (++depth_ > max_expansion_depth) {
    fail(reference, fmt::format("macros are nested deeper than the limit of {}", max_expansion_depth));
  }
  bytes_read_ += reference.body.size();
  classad::count_steps(2);
  charge(1, reference);
  if (reference.function.empty() || reference.function == "ENV") {
    append_variable(out, reference);
  } else {
    const std::string result = call_function(*this, reference);
    bytes_read_ += result.size();
    out += result;
  }
  --depth_;
}

void Expander::append_variable(std::string& out, const Reference& reference) {
  const std::size_t colon = default_colon(reference.body);
  std::string_view name = reference.body.substr(0, colon);
  std::string computed_name;
  if (name.find('$') != npos) {
    name = computed_name = expanded(name);
    if (name_length(name) != name.size()) {
      out += fmt::format("${}({}{})", reference.function, name,
                         expanded(reference.body.substr(std::min(colon, reference.body.size()))));
      return;
    }
  }

  if (reference.function.empty()) {
    const std::optional<Macro> macro = name.empty() ? std::nullopt : scope_.find(name);
    if (macro && !macro->text.empty()) return append_macro(out, name, *macro, reference);
  } else if (const std::optional<std::string_view> value = scope_.environment(name); value || colon == npos) {
    return append_macro(out, name, {value.value_or("UNDEFINED"), true}, reference);
  }
  if (colon != npos) append(out, reference.body.substr(colon + 1));
}

void Expander::append_macro(std::string& out, std::string_view name, const Macro& macro,
                            const Reference& at) {
  bytes_read_ += macro.text.size();
  charge(0, at);
  if (macro.literal || macro.text.find('$') == npos) {
    out += macro.text;
    return;
  }
  refuse_cycle(name, at);
  const Frame frame{name, macro.text, frame_};
  frame_ = &frame;
  append(out, macro.text);
  frame_ = frame.caller;
}

std::optional<std::string> Expander::value_of(std::string_view name, const Reference& at) {
  const std::optional<Macro> macro = is_name(name) ? scope_.find(name) : std::nullopt;
  if (!macro) return std::nullopt;
  std::string value;
  append_macro(value, name, *macro, at);
  return value;
}

void Expander::refuse_cycle(std::string_view name, const Reference& at) const {
  const Frame* first = frame_;
  while (first != nullptr && !text::equal_ignoring_case(first->name, name)) first = first->caller;
  if (first == nullptr) return;

  std::string cycle{name};
  for (const Frame* frame = frame_; frame != first->caller; frame = frame->caller) {
    cycle = fmt::format("{} -> {}", frame->name, cycle);
  }
  fail(at, "macro cycle: " + cycle, "define one of these macros without the others");
}

void Expander::charge(std::size_t references, const Reference& at) {
  references_ += references;
  // All that comes out has been read first, so this bounds the size as well as the time.
  if (bytes_read_ > max_expanded_bytes) {
    fail(at, fmt::format("this expands to more than the limit of {} MiB", max_expanded_bytes >> 20));
  }
  if (references_ > max_references) {
    fail(at, fmt::format("expanding this takes more than the limit of {} references", max_references));
  }
}

void Expander::fail(const Reference& at, const std::string& message, std::string fix) const {
  const std::string_view macro = frame_ == &outermost_ ? "" : frame_->name;
  const auto offset = static_cast<std::size_t>(at.whole.data() - frame_->text.data());
  throw ExpansionError{message, std::string{macro}, offset, std::move(fix)};
}

}  // namespace roost::macro
