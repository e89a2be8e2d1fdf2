#include "dialects/torque/interactive_job.h"

#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include <fmt/core.h>

#include "ads/interactive.h"
#include "interactive/visit.h"
#include "os/file.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

/// The launcher has set SHELL, and has logged in.
constexpr std::string_view start_of_shell = "#!/bin/sh\nexec \"$SHELL\"";

bool is_text_file(const std::string& path) {
  constexpr std::size_t sample = 256;
  std::error_code ignored;
  return ::access(path.c_str(), R_OK) == 0 && std::filesystem::is_regular_file(path, ignored) &&
         os::read_file(path, sample).find('\0') == std::string::npos;
}

}  // namespace

posix::Script interactive_script(std::span<const std::string> operands, bool runs_command) {
  if (operands.empty() || operands.front() == "-") return {"STDIN"};
  if (operands.size() == 1 && (!runs_command || is_text_file(operands.front())))
    return posix::read_script(operands.front());
  const std::string command = text::join(operands, " ");
  const std::vector<std::string_view> words = text::split(command, " \t\n;");
  return {std::string{words.empty() ? "STDIN" : words.front()},
          fmt::format("{} -c {}\n", start_of_shell, text::shell_word(command))};
}

void make_interactive(Options& options, posix::Script& script) {
  if (options.tasks) throw UsageError{"an interactive job (-I) cannot be an array (-t)"};
  if (options.output || options.error) warn("-o and -e have no effect with -I: the output comes here");
  if (!options.runs_command && !options.arguments.empty())
    warn("-F has no effect with -I, unless -x runs the script");
  if (!options.runs_command) script.text = fmt::format("{}\n", start_of_shell);
  options.attributes[ads::interactive_job] = "true";
}

int attend(client::Pool& pool, SetId set, const std::string& id, const Options& options) {
  // The terminal may have hung up by the last of these, which is no fault.
  const auto say = [&](const std::string& line) {
    if (!options.is_quiet) ::dprintf(STDOUT_FILENO, "%s\n", line.c_str());
  };
  using interactive::Outcome;
  interactive::Visit visit{pool, {set, 0}, {.program = "qsub"}};
  say(fmt::format("qsub: waiting for job {} to start", id));
  try {
    visit.await_start();
  } catch (const interactive::NoStart& failure) {
    // The job is gone or, once the visit is over, will be.
    ::dprintf(STDERR_FILENO, "qsub: %s\nqsub: job %s apparently deleted\n", failure.what(), id.c_str());
    return 1;
  }
  say(fmt::format("qsub: job {} ready\n", id));
  const Outcome outcome = visit.attach({});
  if (outcome.kind == Outcome::Kind::detached || outcome.kind == Outcome::Kind::displaced)
    return outcome.status();
  say(fmt::format("\nqsub: job {} completed", id));
  // Torque's is always 0, which would hide the failure of a command.
  return options.runs_command ? outcome.status() : 0;
}

}  // namespace roost::torque
