#include "dialects/posix/script.h"

#include <unistd.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "macro/input.h"
#include "macro/lines.h"
#include "os/file.h"
#include "text/printable.h"
#include "text/strings.h"
#include "text/utf8.h"

namespace roost::posix {
namespace {

constexpr std::size_t npos = std::string_view::npos;

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// A script whose first line is clean may hold any bytes further on, as one that unpacks itself does.
bool needs_cleaning(std::string_view text) {
  const std::size_t first_nul = text.find('\0');
  if (text.starts_with(text::byte_order_mark) || take_line(text).find_first_of({"\r\0", 2}) != npos)
    return true;
  return first_nul == npos && text.find("\r\n") != npos;
}

/// The length of the blank that it begins with. Pasted text has no-break spaces.
std::size_t blank_in_front_of(std::string_view text) {
  constexpr std::size_t longest_character = 4;
  if (text::is_blank(text.front())) return 1;
  const auto found = macro::find_lookalike(text.substr(0, longest_character));
  return found && found->offset == 0 && found->plain == " " ? found->length : 0;
}

/// Such a file is queued all the same, as by the real qsubs.
void warn_if_for_another_queue(const Script& script) {
  if (has_options_after(script, "#PBS") || has_options_after(script, "#$")) return;
  const std::string name = text::printable(script.path);
  const auto has_line = [&](std::string_view start) {
    return !directives_of(script, start, Reach::whole_script).empty();
  };
  if (has_options_after(script, "#SBATCH")) {
    fmt::print(stderr, "qsub: warning: the #SBATCH lines of {} are Slurm's, and have no effect\n", name);
  } else if (!script.text.starts_with("#!") && has_line("executable") && has_line("queue")) {
    fmt::print(stderr, "qsub: warning: {} looks like a file for condor_submit, and is run as a script\n",
               name);
  }
}

}  // namespace

Script read_script(std::optional<std::string_view> path) {
  Script script{std::string{path.value_or("STDIN")}};
  script.text = path ? os::read_file(script.path, max_script_bytes + 1)
                     : os::read_all(STDIN_FILENO, max_script_bytes + 1, "standard input");
  if (script.text.size() > max_script_bytes) {
    throw std::runtime_error{fmt::format("{} is larger than the limit of {} MiB for a script",
                                         text::printable(script.path), max_script_bytes >> 20)};
  }
  if (needs_cleaning(script.text)) script.text = macro::load_text(script.path, script.text)->text();
  warn_if_for_another_queue(script);
  return script;
}

std::vector<std::string> interpreter_of(const Script& script) {
  std::string_view rest = script.text;
  std::string_view line = take_line(rest);
  if (!line.starts_with("#!")) return {};
  line = text::trim(line.substr(2));
  if (line.empty()) return {};
  const std::size_t blank = line.find_first_of(" \t");
  if (blank == npos) return {std::string{line}};
  return {std::string{line.substr(0, blank)}, std::string{text::trim(line.substr(blank))}};
}

std::vector<Directive> directives_of(const Script& script, std::string_view prefix, Reach reach) {
  std::vector<Directive> found;
  std::string_view rest = script.text;
  for (std::size_t number = 1; !rest.empty() && !prefix.empty(); ++number) {
    std::string_view line = take_line(rest);
    // Torque lets a directive be indented, and Grid Engine does not.
    if (reach == Reach::to_first_command) line = text::trim(line);
    if (line.starts_with(prefix)) {
      found.push_back({fmt::format("{}:{}", text::printable(script.path), number),
                       text::trim(line.substr(prefix.size()))});
    } else if (reach == Reach::to_first_command && !line.empty() && !line.starts_with('#') &&
               !(number == 1 && line.starts_with(':'))) {
      break;
    }
  }
  return found;
}

bool has_options_after(const Script& script, std::string_view prefix) {
  for (std::string_view rest = script.text; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (line.starts_with(prefix) && text::trim(line.substr(prefix.size())).starts_with('-')) return true;
  }
  return false;
}

std::vector<std::string> words_of(const Directive& directive, Comments comments) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < directive.text.size(); ++at) {
    const char c = directive.text[at];
    if (const std::size_t blank = quote == 0 ? blank_in_front_of(directive.text.substr(at)) : 0; blank > 0) {
      at += blank - 1;
      in_word = false;
      continue;
    }
    if (c == '#' && quote == 0 && (!in_word || comments == Comments::anywhere)) break;
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (quote != 0 && c == quote) {
      quote = 0;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) throw std::runtime_error{fmt::format("{}: a {} is never closed", directive.place, quote)};
  return words;
}

}  // namespace roost::posix
