#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include "macro/source.h"

namespace roost::macro {

enum class Severity { error, warning };

/// Something to tell the user about a file. The texts may quote the user freely: render() escapes them.
struct Diagnostic {
  Severity severity = Severity::error;
  Position position;
  std::string message;
  /// The likely fix, if there is one: "did you mean `request_GPUs`?"
  std::string fix;
  /// Bytes to underline. The caret is always there.
  std::size_t length = 1;
};

/// Without a newline at the end:
///
///     job.sub:9: error: a name cannot hold a blank
///         9 | request GPUs = 1
///           |        ^
///       fix: write `request_GPUs`
std::string render(const Diagnostic& diagnostic);

/// The user's text in backquotes, for a message; cut short if it is long.
std::string backquoted(std::string_view text);

/// what() is the rendered diagnostic, ready to print as it is.
class Error : public std::runtime_error {
 public:
  explicit Error(Diagnostic diagnostic);
  Error(Position position, std::string message, std::string fix = {}, std::size_t length = 1);

  const Diagnostic& diagnostic() const { return diagnostic_; }

 private:
  Diagnostic diagnostic_;
};

}  // namespace roost::macro
