#include "cli/run_cli.h"

#include <cstdio>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "cli/suggestion.h"
#include "model/version.h"
#include "os/spawn.h"
#include "term/harmless.h"

namespace roost::cli {

const Command& find_command(std::string_view name) {
  for (const ListedCommand& listed : commands) {
    if (listed.command->name == name) return *listed.command;
  }

  std::vector<KnownName> known;
  known.reserve(std::size(commands) + 1);
  for (const ListedCommand& listed : commands)
    known.push_back({listed.command->name, listed.command->elsewhere});
  known.push_back({"--version", "version"});
  const auto meant = suggest(name, known);
  throw std::runtime_error{fmt::format("there is no command {}{}\nSee `roost help`.", quote(name),
                                       meant ? fmt::format("; did you mean `roost {}`?", *meant) : "")};
}

int run(std::span<const std::string_view> arguments) {
  if (arguments.size() > 1 && arguments[0] == "--json" && arguments[1] != "--json") {
    std::vector<std::string_view> reordered{arguments.begin(), arguments.end()};
    std::swap(reordered[0], reordered[1]);
    return run(reordered);
  }
  const std::string_view first = arguments.empty() ? "--help" : arguments.front();
  if (first == "--version" || first == "-V") {
    fmt::print("roost {}\n", version());
    return 0;
  }
  const Command& command = first == "--help" || first == "-h" ? help_command : find_command(first);
  const Arguments parsed{command, arguments.subspan(arguments.empty() ? 0 : 1)};
  if (!parsed.wants_help()) return command.run(parsed);
  print_help(command);
  return 0;
}

int take_over(const Command& command, int (*carry_out)(const Arguments&), std::span<char*> argv) try {
  if (argv.empty()) return 1;
  os::fill_standard_descriptors();
  const std::vector<std::string_view> words{argv.begin() + 1, argv.end()};
  const Arguments arguments{command, words};
  if (!arguments.wants_help()) return carry_out(arguments);
  print_help(command);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "roost: %s\n", term::harmless(error.what()).c_str());
  return 1;
}

}  // namespace roost::cli
