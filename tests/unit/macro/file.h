#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>

#include "macro/expand.h"
#include "macro/input.h"
#include "macro/reader.h"

namespace roost::macro {

/// The macros of a text that is read as the file `f`, in a made-up process.
class File : public Scope {
 public:
  explicit File(std::string_view text, const ReadOptions& options = {}) {
    read(load_text("f", std::string{text}), options, table, *this, warnings);
  }

  /// The expansion of a text.
  std::string operator[](std::string_view text) { return expand(SourceText{text}, *this, table); }

  std::optional<Macro> find(std::string_view name) override {
    const Definition* definition = table.find(name);
    return definition != nullptr ? std::optional{Macro{definition->value.text()}} : std::nullopt;
  }
  std::optional<std::string_view> environment(std::string_view name) override {
    if (name == "HOME") return "/home/u";
    if (name == "PROMPT") return "$(N)";
    return std::nullopt;
  }
  std::uint64_t random() override { return draws_++; }
  std::string_view working_directory() override { return "/cwd"; }
  std::int64_t now() override { return 1000; }

  Table table;
  std::vector<Diagnostic> warnings;

 private:
  std::uint64_t draws_ = 0;
};

inline std::string value_of_a(std::string_view text, const ReadOptions& options = {}) {
  return File{text, options}["$(A)"];
}

/// The error that reading the text and expanding its macro A ends in, as `f:line:column: message; fix`.
inline std::string refusal(std::string_view text, const ReadOptions& options = {}) {
  try {
    return "accepted, as " + value_of_a(text, options).substr(0, 80);
  } catch (const Error& error) {
    const Diagnostic& found = error.diagnostic();
    return found.position.file_and_line() + ":" + std::to_string(found.position.column()) + ": " +
           found.message + (found.fix.empty() ? "" : "; " + found.fix);
  }
}

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

struct Case {
  std::string_view given, expected;
};

}  // namespace roost::macro
