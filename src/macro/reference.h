#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

// How references to macros are written, for the rest of this folder.
namespace roost::macro {

bool is_name_character(char c);
/// The length of the name that the text begins with.
std::size_t name_length(std::string_view text);
bool is_name(std::string_view text);

/// The function of the reference that opens at the `$` that the text begins with: `INT` for `$INT(`, and an
/// empty one for `$(`. Nothing if the `$` is plain text.
std::optional<std::string_view> opening(std::string_view text);

/// The offset of the `)` that matches the `(` at `open`, or npos.
std::size_t closing(std::string_view text, std::size_t open);

/// The offset of the next `$` that is not half of a `$$`, which is for the machine to expand; or npos.
std::size_t next_dollar(std::string_view text, std::size_t from);

/// The offset of the first comma outside brackets and double quotes, or npos.
std::size_t separating_comma(std::string_view text);

/// `$function(body)`, as views into the text that holds it.
struct Reference {
  std::string_view whole, function, body;
};

/// Finds the outermost references of a text, in time that is linear in its size.
class ReferenceScanner {
 public:
  explicit ReferenceScanner(std::string_view text) : text_{text} {}
  std::optional<Reference> next();

 private:
  std::size_t closing_of(std::size_t open);

  std::string_view text_;
  std::size_t offset_ = 0;
  /// Marks each `(` that is never closed. It is filled when the first is met.
  std::vector<bool> unclosed_;
};

}  // namespace roost::macro
