// Command lines, with the scripts and files that they name, against a pool that has jobs. An input's first
// line has the words, with tabs between them. The rest is the file `job`.
#include "dialects/condor/commands.h"

#include <cstdlib>

#include "cli/run_cli.h"
#include "dialects/gridengine/commands.h"
#include "dialects/torque/commands.h"
#include "files.h"
#include "service.h"
#include "target.h"
#include "traps.h"

namespace roost::fuzz {
namespace {

template <typename Find>
void run_command(std::string_view input, const Find& find) {
  auto [line, files] = cut_line(input);
  // No argument can hold a zero byte, and each ends in one.
  line = line.substr(0, line.find('\0'));
  std::vector<std::string> words{""};
  for (const char c : line) c == '\t' ? void(words.emplace_back()) : words.back().push_back(c);
  const posix::Command command = find(words.front());
  if (command == nullptr) return;

  unpack_as("job", files);
  serve_fresh_pool();
  const NoWaiting no_waiting;
  accepts([&] { command(std::vector<std::string_view>{words.begin() + 1, words.end()}); });
}

void try_roost(std::string_view input) {
  run_command(input, [](std::string_view name) { return name == "roost" ? cli::run : nullptr; });
}

void try_condor(std::string_view input) { run_command(input, condor::find_command); }

void try_torque(std::string_view input) {
  run_command(input, [](std::string_view name) { return posix::find_command(torque::programs(), name); });
}

void try_gridengine(std::string_view input) {
  ::setenv("SGE_ROOT", "/pool", 0);
  run_command(input, [](std::string_view name) { return posix::find_command(gridengine::programs(), name); });
}

const Target roost_line{"roost", try_roost};
const Target condor_line{"condor", try_condor};
const Target torque_line{"torque", try_torque};
const Target gridengine_line{"gridengine", try_gridengine};

}  // namespace
}  // namespace roost::fuzz
