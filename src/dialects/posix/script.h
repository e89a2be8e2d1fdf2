#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace roost::posix {

inline constexpr std::size_t max_script_bytes = std::size_t{16} << 20;

struct Script {
  /// As it was typed, or STDIN.
  std::string path;
  std::string text;
};

/// Without a path it reads standard input. A script that was saved with a byte order mark, or with Windows's
/// or old Macs' line ends, is made a clean one. Throws for what cannot be read, is too long, or is not text.
Script read_script(std::optional<std::string_view> path);

/// The program of the `#!` line, and its one argument if it has any. Empty without such a line.
std::vector<std::string> interpreter_of(const Script& script);

struct Directive {
  /// "job.sh:3", for messages.
  std::string place;
  /// What follows the prefix, trimmed. It may be empty.
  std::string_view text;
};

enum class Reach { to_first_command, whole_script };

/// The lines that begin with `prefix`. An empty prefix finds none.
std::vector<Directive> directives_of(const Script& script, std::string_view prefix, Reach reach);

/// Whether some line begins like `#PBS -`, for telling that a script is the other dialect's.
bool has_options_after(const Script& script, std::string_view prefix);

/// Where a `#` outside quotes ends the line.
enum class Comments { begin_words, anywhere };

/// Blanks part the words, and either kind of quote groups them. Throws, with the place, for a quote that is
/// not closed.
std::vector<std::string> words_of(const Directive& directive, Comments comments = Comments::begin_words);

}  // namespace roost::posix
