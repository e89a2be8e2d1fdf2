#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "macro/reference.h"
#include "macro/scope.h"

namespace roost::macro {

/// The state of one expansion: the macros that are under way, and what is left of the limits.
class Expander {
 public:
  Expander(Scope& scope, std::string_view name, std::string_view text)
      : scope_{scope}, outermost_{name, text, nullptr} {}
  Expander(const Expander&) = delete;
  Expander& operator=(const Expander&) = delete;

  /// `text` is a part of the text of the macro that is under way.
  void append(std::string& out, std::string_view text);
  std::string expanded(std::string_view text);

  /// The expanded value of a macro, or nothing if it is not defined.
  std::optional<std::string> value_of(std::string_view name, const Reference& at);

  /// Counts work that is worth this many plain references.
  void charge(std::size_t references, const Reference& at);
  [[noreturn]] void fail(const Reference& at, const std::string& message, std::string fix = {}) const;

  Scope& scope() { return scope_; }

 private:
  struct Frame {
    std::string_view name, text;
    const Frame* caller;
  };

  void append_reference(std::string& out, const Reference& reference);
  void append_variable(std::string& out, const Reference& reference);
  void append_macro(std::string& out, std::string_view name, const Macro& macro, const Reference& at);
  void refuse_cycle(std::string_view name, const Reference& at) const;

  Scope& scope_;
  Frame outermost_;
  const Frame* frame_ = &outermost_;
  std::size_t depth_ = 0, references_ = 0, bytes_read_ = 0;
};

}  // namespace roost::macro
