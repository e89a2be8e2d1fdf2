#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include <fmt/core.h>

#include "dialects/torque/commands.h"
#include "dialects/torque/flags.h"
#include "model/hosts.h"
#include "os/child.h"
#include "os/exit_status.h"
#include "os/file.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

constexpr Usage usage{"pbsdsh", "c:h:n:osuv",
                      R"(Run a program on each of a job's cores, as Torque's pbsdsh does.

Usage: pbsdsh [-c COPIES | -n INDEX | -h NODE] [-o] [-s] [-u] [-v] PROGRAM [ARGUMENT...]

It works in a job's script. Each copy starts in the home folder, or that of qsub -d, and has its line of
PBS_NODEFILE in PBS_VNODENUM and its node in PBS_NODENUM, both counted from 0.

  -c COPIES  Only on the first so many
  -n INDEX   Only on this one, counted from 0
  -h NODE    Once, on this node
  -u         Once on each node
  -s         One after the other
  -o         Pass on what they print, which is always done
  -v         Report each one's start and exit status
)"};

struct Task {
  std::string node;
  std::size_t core, node_number;
  pid_t pid = 0;
};

std::string job_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) throw std::runtime_error{"not executing under PBS: use it in the script of a job"};
  return value;
}

/// A node's lines follow each other.
std::vector<Task> all_tasks(bool one_for_each_node) {
  const std::string lines = os::read_file(job_variable("PBS_NODEFILE"));
  std::vector<Task> tasks;
  for (std::size_t core = 0, nodes = 0; const std::string_view node : text::split(lines)) {
    const bool is_new = tasks.empty() || tasks.back().node != node;
    if (is_new) ++nodes;
    if (is_new || !one_for_each_node) tasks.push_back({std::string{node}, core, nodes - 1});
    ++core;
  }
  return tasks;
}

std::vector<Task> chosen_tasks(const Flags& flags) {
  const auto copies = flags.find('c'), index = flags.find('n'), host = flags.find('h');
  if (std::ranges::count_if(std::array{copies, index, host}, [](auto flag) { return flag.has_value(); }) > 1)
    throw UsageError{"give only one of -c, -n and -h"};
  std::vector<Task> tasks = all_tasks(flags.find('u').has_value());
  if (host) {
    const auto task =
        std::ranges::find_if(tasks, [&](const Task& it) { return is_same_host(it.node, *host); });
    if (task == tasks.end()) refuse_value("-h", *host, "that is none of the job's nodes");
    return {*task};
  }
  if (index) {
    const std::size_t number = text::to_number<std::size_t>(*index).value_or(tasks.size());
    if (number >= tasks.size()) refuse_value("-n", *index, fmt::format("give one below {}", tasks.size()));
    return {tasks[number]};
  }
  if (copies) {
    const std::size_t count = text::to_number<std::size_t>(*copies).value_or(0);
    if (count == 0 || count > tasks.size())
      refuse_value("-c", *copies, fmt::format("give from 1 to {}", tasks.size()));
    tasks.resize(count);
  }
  return tasks;
}

void start(Task& task, std::span<const std::string> program) {
  // The script itself is task 1.
  std::string command = fmt::format(
      R"(export PBS_VNODENUM={} PBS_NODENUM={} PBS_TASKNUM={}; cd "${{PBS_O_INITDIR:-$HOME}}" && exec)",
      task.core, task.node_number, task.core + 2);
  for (const std::string& word : program) command.append(" ").append(text::shell_word(word));
  task.pid = os::spawn({job_variable("ROOST_RSH"), "-n", task.node, command});
}

/// Returns whether it could be run. As in Torque, a program that then fails is only reported.
bool await(const Task& task, bool is_verbose) {
  const int code = os::shell_status(os::wait_for(task.pid));
  if (code != 0 || is_verbose) fmt::print(stderr, "pbsdsh: task {} exit status {}\n", task.core, code);
  constexpr int not_executable = 126, not_found = 127, not_reached = 255;
  return code != not_executable && code != not_found && code != not_reached;
}

int distribute(const Flags& flags) {
  if (flags.operands.empty()) throw UsageError{"name a program"};
  const bool is_verbose = flags.find('v').has_value(), takes_turns = flags.find('s').has_value();
  std::vector<Task> tasks = chosen_tasks(flags);
  bool have_all_run = true;
  for (Task& task : tasks) {
    if (is_verbose) fmt::print(stderr, "pbsdsh: spawned task {} on {}\n", task.core, task.node);
    start(task, flags.operands);
    if (takes_turns) have_all_run &= await(task, is_verbose);
  }
  for (const Task& task : tasks) {
    if (!takes_turns) have_all_run &= await(task, is_verbose);
  }
  return have_all_run ? 0 : 1;
}

}  // namespace

int pbsdsh(std::span<const std::string_view> arguments) {
  // The flags after the program are its own.
  std::vector<std::string_view> words{arguments.begin(), arguments.end()};
  for (auto word = words.begin(); word < words.end() && *word != "--"; ++word) {
    if (!word->starts_with('-')) {
      words.insert(word, "--");
      break;
    }
    const bool takes_next = word->find_first_of("chn") == word->size() - 1;
    if (takes_next && word + 1 != words.end()) ++word;
  }
  return run_command(usage, words, distribute);
}

}  // namespace roost::torque
