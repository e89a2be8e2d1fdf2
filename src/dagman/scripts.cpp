#include "dagman/scripts.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <memory>
#include <tuple>

#include <fmt/core.h>

#include "dagman/side_file.h"
#include "macro/input.h"
#include "os/child.h"
#include "os/error.h"
#include "os/exists.h"
#include "os/spawn.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::dagman {
namespace {

/// As a shell has it.
constexpr int cannot_run = 127;
constexpr std::size_t most_kept_output = 64 << 20;

std::string codes_without_counts(std::string_view exit_codes) {
  std::vector<std::string_view> codes = text::split(exit_codes, ",");
  for (std::string_view& code : codes) code = code.substr(0, code.find(':'));
  return text::join(codes, ",");
}

std::optional<std::string> value_after_jobs(std::string_view name, const dag::NodeProgress& node) {
  using std::to_string;
  if (name == "$RETURN") return to_string(node.jobs_result);
  if (name == "$PRE_SCRIPT_RETURN") return to_string(node.pre_result.value_or(-1));
  if (name == "$JOBID") return node.set == 0 ? "-1.-1" : to_string(JobId{node.set, node.jobs - 1});
  if (name == "$CLUSTERID") return node.set == 0 ? "-1" : to_string(node.set);
  if (name == "$JOB_COUNT") return to_string(node.jobs);
  if (name == "$JOB_ABORT_COUNT") return to_string(node.removed_jobs);
  if (name == "$SUCCESS") return node.jobs_result == 0 ? "True" : "False";
  if (name == "$EXIT_CODES") return codes_without_counts(node.exit_codes);
  if (name == "$EXIT_CODE_COUNTS") return node.exit_codes;
  return std::nullopt;
}

std::optional<std::string> value_of(std::string_view name, const dag::Dag& dag, const Plan& plan,
                                    ScriptRun run) {
  using std::to_string;
  const dag::NodeProgress& node = plan.progress().nodes[run.node];
  if (name == "$JOB" || name == "$NODE") return dag.nodes[run.node].name;
  if (name == "$RETRY") return to_string(node.retry);
  if (name == "$MAX_RETRIES") return to_string(dag.nodes[run.node].retries);
  if (name == "$DAGID") return to_string(plan.progress().driver);
  if (name == "$DAG_STATUS") return to_string(static_cast<int>(plan.status()));
  if (name == "$NODE_COUNT") return to_string(plan.node_count());
  if (name == "$QUEUED_COUNT") return to_string(plan.count(NodeStatus::queued));
  if (name == "$DONE_COUNT") return to_string(plan.count(NodeStatus::done));
  if (name == "$FAILED_COUNT") return to_string(plan.count(NodeStatus::failed));
  if (name == "$FUTILE_COUNT") return to_string(plan.count(NodeStatus::futile));
  return run.kind == ScriptKind::pre ? std::nullopt : value_after_jobs(name, node);
}

/// Blocks until it has ended.
int await_result(pid_t child) {
  const int status = os::wait_for(child);
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

/// Returns only with why it has failed. A bare name is sought in the folder first, and then on the PATH.
std::string become(const std::vector<std::string>& words, const std::string& folder) {
  if (!folder.empty() && ::chdir(folder.c_str()) != 0)
    return fmt::format("{}: {}", folder, std::strerror(errno));
  std::string program = words.front();
  if (program.find('/') == std::string::npos && os::exists(program)) program.insert(0, "./");
  ::execvp(program.c_str(), os::exec_array(words).data());
  return fmt::format("{}: {}", words.front(), std::strerror(errno));
}

}  // namespace

std::vector<std::string> words_of(const dag::Dag& dag, const Plan& plan, ScriptRun run) {
  std::vector<std::string> words = script_of(dag, run).words;
  for (std::string& word : std::span{words}.subspan(1)) {
    if (word.starts_with('$')) word = value_of(text::upper(word), dag, plan, run).value_or(word);
  }
  return words;
}

Scripts::Ended Scripts::attend(ScriptRun run, const std::vector<std::string>& words) const {
  const dag::Node& node = dag_.nodes[run.node];
  const dag::Script& script = script_of(dag_, run);
  const os::File null{"/dev/null", O_RDWR};
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> kept{
      script.debug_file.empty() ? nullptr : std::tmpfile(), std::fclose};
  const int kept_fd = kept ? ::fileno(kept.get()) : null.fd();
  os::Pipe trouble = os::make_pipe();
  const pid_t child = os::check(::fork(), "fork");
  if (child == 0) {
    ::dup2(script.keeps_output ? kept_fd : null.fd(), STDOUT_FILENO);
    ::dup2(script.keeps_error ? kept_fd : null.fd(), STDERR_FILENO);
    const std::string why = become(words, node.folder);
    std::ignore = ::write(trouble.write_end.fd(), why.data(), why.size());
    ::_exit(cannot_run);
  }
  trouble.write_end.close();
  Ended ended{.run = run, .trouble = os::read_all(trouble.read_end.fd())};
  ended.result = await_result(child);
  // A signal may be the one that is ending the driver. Only a driver that lives may take it for a failure.
  if (run.kind != ScriptKind::hold && ended.result >= 0)
    std::ignore =
        append_to_file(progress_path_, dag::script_line(node.name, ended.result), Durability::synced);

  if (kept) {
    ::lseek(kept_fd, 0, SEEK_SET);
    std::ignore =
        append_to_file(macro::resolve_path(node.folder, script.debug_file),
                       fmt::format("*** Node={} Type={} Status={} Completion={} Cmd='{}'\n{}", node.name,
                                   name_of(run.kind), ended.result, std::time(nullptr),
                                   text::join(words, " "), os::read_all(kept_fd, most_kept_output)));
  }
  return ended;
}

std::optional<Scripts::Ended> Scripts::start(ScriptRun run, const std::vector<std::string>& words) try {
  os::Pipe report = os::make_pipe();
  const pid_t parent = os::check(::fork(), "fork");
  ::setpgid(parent, 0);  // On both sides, since either may be first.
  if (parent != 0) {
    running_.push_back({run, parent, std::move(report.read_end)});
    return std::nullopt;
  }
  ::prctl(PR_SET_NAME, "roost-script");  // Whoever looks for the driver must not find this.
  Ended ended{run, cannot_run};
  try {
    ::dup2(report.write_end.fd(), STDOUT_FILENO);
    os::close_descriptors();
    os::unblock_signals();
    ended = attend(run, words);
  } catch (const std::exception& error) {
    ended.trouble = error.what();
  }
  const std::string line = fmt::format("{}\n{}", ended.result, ended.trouble);
  std::ignore = ::write(STDOUT_FILENO, line.data(), line.size());
  ::_exit(0);
} catch (const std::system_error& error) {
  return Ended{run, cannot_run, error.what()};
}

std::vector<int> Scripts::descriptors() const {
  std::vector<int> all;
  for (const Running& script : running_) all.push_back(script.report.fd());
  return all;
}

std::optional<Scripts::Ended> Scripts::collect(int descriptor) {
  const auto script =
      std::ranges::find(running_, descriptor, [](const Running& each) { return each.report.fd(); });
  if (script == running_.end()) return std::nullopt;
  const std::string report = os::read_all(descriptor);
  const std::size_t line_end = report.find('\n');
  // Without a report it was killed, and its script must be.
  if (line_end == std::string::npos) ::kill(-script->parent, SIGKILL);
  Ended ended{script->run, await_result(script->parent)};
  if (line_end != std::string::npos) {
    ended.result = text::to_number<int>(report.substr(0, line_end)).value_or(cannot_run);
    ended.trouble = report.substr(line_end + 1);
  }
  running_.erase(script);
  return ended;
}

void Scripts::kill_all() {
  for (const Running& script : running_) ::kill(-script.parent, SIGKILL);
  for (const Running& script : running_) os::wait_for(script.parent);
  running_.clear();
}

}  // namespace roost::dagman
