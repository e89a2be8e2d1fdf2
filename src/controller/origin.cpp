#include "controller/origin.h"

#include <algorithm>
#include <array>

#include "text/strings.h"

namespace roost::controller {
namespace {

/// The first argument that is no flag counts too, since `python` or `sh -c` says little. Numbers are taken
/// for a sweep's.
std::string task_of(std::string_view command) {
  std::string task;
  for (const std::string_view word : text::split(command, " ")) {
    const bool is_last = !task.empty() && !word.starts_with('-');
    task.append(word).push_back(' ');
    if (is_last) break;
  }
  std::erase_if(task, text::is_digit);
  return task;
}

bool runs_another(std::string_view word) {
  constexpr std::array<std::string_view, 26> names{
      "R",     "Rscript", "apptainer",   "bash",   "conda",   "dash",     "env",    "exec", "java",
      "julia", "matlab",  "mpiexec",     "mpirun", "nice",    "node",     "octave", "perl", "python",
      "run",   "sh",      "singularity", "time",   "timeout", "torchrun", "uv",     "zsh"};
  const std::string_view name = word.substr(word.rfind('/') + 1);
  return std::ranges::count(names, name.substr(0, name.find_last_not_of("0123456789.") + 1)) > 0;
}

/// The program or, through any interpreters and wrappers, what that is told to run.
std::string code_of(std::string_view command) {
  std::string_view code;
  for (const std::string_view word : text::split(command, " '\"")) {
    const bool is_option =
        word.starts_with('-') || word.find('=') != std::string_view::npos || text::to_number<double>(word);
    if (!code.empty() && is_option) continue;
    code = word.starts_with("./") ? word.substr(2) : word;
    if (!runs_another(word)) break;
  }
  return std::string{code};
}

}  // namespace

scheduler::Origin origin_of(const protocol::SetInfo& set) {
  return {set.owner(), set.id(), set.job_count() > 1, task_of(set.command()), code_of(set.command())};
}

}  // namespace roost::controller
