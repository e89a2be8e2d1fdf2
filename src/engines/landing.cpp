#include "engines/landing.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "engines/htcondor.h"
#include "engines/slurm.h"
#include "text/strings.h"

namespace roost::engines {
namespace {

/// Prints the folders in $folders that have any of $commands, none of which is ours, and then a line of the
/// commands that none had. Only asking tells a copy of ours, or a wrapper around one, from the real thing.
constexpr std::string_view search = R"sh(
set -f; missing=" $(echo $commands) "; IFS=:; set -- $folders; unset IFS
for folder; do
  found=
  for command in $missing; do
    [ -f "$folder/$command" ] && [ -x "$folder/$command" ] || continue
    [ "${command#condor_}" = "$command" ] || ! "$folder/$command" -version 2>&1 | grep -q 'BuildID: roost' || continue 2
    found="$found $command"
  done
  [ -n "$found" ] && (cd -- "$folder" && pwd) || continue
  for command in $found; do missing="${missing%% $command *} ${missing#* $command }"; done
done
echo missing $missing
)sh";

}  // namespace

std::unique_ptr<Engine> make_engine(const protocol::Outlet& outlet) {
  return outlet.engine() == protocol::Outlet::SLURM ? make_slurm(outlet) : make_htcondor(outlet);
}

void prepare(Shell& shell, const Engine& engine, const std::string& commands) {
  // A job inherits these, and they would tell the agent of this machine's devices and folders.
  std::string script =
      "unset CDPATH TMPDIR XDG_RUNTIME_DIR CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES "
      "GPU_DEVICE_ORDINAL\n";
  if (!commands.empty()) script += fmt::format("export PATH={}:\"$PATH\"\n", text::shell_word(commands));
  shell.prepare(script + engine.traits().preparation);
}

std::string find_commands(Shell& shell, const Engine& engine, const std::string& wish) {
  const Engine::Traits traits = engine.traits();
  const std::string folders =
      wish.empty() ? R"("$PATH":/usr/local/bin:/usr/bin:/opt/slurm/bin)" : text::shell_word(wish);
  const Outcome found =
      shell.run(fmt::format("folders={} commands='{}'{}", folders, text::join(traits.commands, " "), search));
  std::vector<std::string_view> lines = text::split(found.or_throw("the search for commands"), "\n");
  const std::vector<std::string_view> missing = text::split(lines.empty() ? "" : lines.back());
  if (missing.size() == 1) {
    lines.pop_back();
    return text::join(lines, ":");
  }
  const std::string_view command = missing.empty() ? traits.commands.front() : missing[1];
  if (!wish.empty())
    throw std::runtime_error{fmt::format("{}'s own {} is not in {}", traits.name, command, wish)};
  throw std::runtime_error{fmt::format(
      "{}'s own {} is not on the PATH. Name its folder with --commands, or a way to a machine that "
      "has it, such as --prefix 'ssh login-node'.",
      traits.name, command)};
}

}  // namespace roost::engines
