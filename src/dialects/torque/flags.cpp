#include "dialects/torque/flags.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include <fmt/core.h>

#include "model/version.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

/// None of them makes sense as a cluster of Torque's flags.
constexpr std::string_view grid_engines_flags[] = {
    "-ac",      "-ar",    "-binding", "-ckpt",     "-clear",       "-cwd", "-dc",    "-display", "-dl",
    "-explain", "-ext",   "-hard",    "-hold_jid", "-hold_jid_ad", "-js",  "-jsv",   "-masterq", "-notify",
    "-now",     "-pe",    "-pri",     "-pty",      "-qs",          "-sc",  "-shell", "-soft",    "-sync",
    "-tc",      "-terse", "-urg",     "-verify",   "-wd",          "-xml"};

bool asks_for(std::span<const std::string_view> arguments, std::string_view flag) {
  const auto end = std::ranges::find(arguments, "--");
  return std::find(arguments.begin(), end, flag) != end;
}

}  // namespace

void refuse_value(std::string_view option, std::string_view value, std::string_view advice) {
  constexpr std::size_t longest_quote = 200;
  throw UsageError{fmt::format("illegal {} value '{}{}': {}", option, value.substr(0, longest_quote),
                               value.size() > longest_quote ? "..." : "", advice)};
}

std::optional<std::string_view> Flags::find(char letter) const {
  const auto flag = std::ranges::find(given.rbegin(), given.rend(), letter, &Flag::letter);
  return flag == given.rend() ? std::nullopt : std::optional<std::string_view>{flag->value};
}

Flags read_flags(std::span<const std::string_view> words, std::string_view letters) {
  Flags flags;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      flags.operands.insert(flags.operands.end(), word + 1, words.end());
      break;
    }
    if (word->size() < 2 || !word->starts_with('-')) {
      flags.operands.emplace_back(*word);
      continue;
    }
    if (std::ranges::count(grid_engines_flags, *word) > 0) {
      throw UsageError{fmt::format(
          "{} is Grid Engine's, and this is Torque's command because SGE_ROOT is not set. To switch: "
          "eval \"$(roost env gridengine)\"",
          *word)};
    }
    if (word->starts_with("--")) throw UsageError{fmt::format("unknown option {}", *word)};
    for (std::string_view rest = word->substr(1); !rest.empty();) {
      const char letter = rest.front();
      rest.remove_prefix(1);
      const std::size_t at = letter == ':' ? std::string_view::npos : letters.find(letter);
      if (at == std::string_view::npos) {
        throw UsageError{word->size() == 2 ? fmt::format("unknown option {}", *word)
                                           : fmt::format("unknown option -{} in {}", letter, *word)};
      }
      if (!letters.substr(at + 1).starts_with(':')) {
        flags.given.push_back({letter, {}});
        continue;
      }
      if (rest.empty() && word + 1 == words.end()) throw UsageError{fmt::format("-{} needs a value", letter)};
      flags.given.push_back({letter, std::string{rest.empty() ? *++word : rest}});
      break;
    }
  }
  return flags;
}

int run_command(const Usage& usage, std::span<const std::string_view> arguments, int (*run)(const Flags&)) {
  if (asks_for(arguments, "--help") || asks_for(arguments, "-help")) {
    fmt::print("{}", usage.help);
    return 0;
  }
  if (asks_for(arguments, "--version") || asks_for(arguments, "--about")) {
    fmt::print("Version: {}\nCommit: roost {}\n", torque_version, version());
    return 0;
  }
  try {
    return run(read_flags(arguments, usage.letters));
  } catch (const UsageError& error) {
    const std::string_view synopsis = usage.help.substr(usage.help.find("Usage:"));
    fmt::print(stderr, "{}: {}\n{}\n", usage.program, text::printable(error.what()),
               synopsis.substr(0, synopsis.find("\n\n")));
    return 2;
  }
}

}  // namespace roost::torque
