#include "worker/commands.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <functional>
#include <optional>
#include <system_error>

#include <fmt/core.h>

#include "os/file.h"
#include "ranks/answer.h"
#include "terminal/door.h"
#include "text/printable.h"
#include "text/strings.h"
#include "transfer/answer.h"
#include "transfer/apart.h"
#include "transfer/notes.h"
#include "transfer/staging.h"
#include "worker/log_service.h"
#include "worker/reminder.h"

namespace roost::worker {
namespace {

std::optional<transfer::Ending> parse_ending(std::string_view word) {
  using enum transfer::Ending::How;
  if (word == "stopped") return transfer::Ending{stopped};
  const auto number = text::to_number<int>(word.substr(word.find('=') + 1));
  if (number && word.starts_with("exit=")) return transfer::Ending{exited, *number};
  if (number && word.starts_with("signal=")) return transfer::Ending{killed, *number};
  return std::nullopt;
}

/// Our standard error is the daemon's log.
int status_of(const std::function<void()>& command) try {
  command();
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "roost-worker: {}\n", text::printable(error.what()));
  return 1;
}

void write_logs(const std::string& lock_path, const std::string& home) {
  ::umask(0);  // Each log is made under its own submitter's.
  serve_logs(STDIN_FILENO, lock_path, {}, home);
}

std::string stage_at_home(const protocol::TransferPlan& plan, std::optional<transfer::Ending> ending) {
  const std::string manifest = transfer::manifest_of(plan.scratch());
  return std::to_string(ending ? transfer::stage_out(plan, manifest, *ending)
                               : transfer::stage_in(plan, manifest));
}

std::string stage_apart(const protocol::TransferPlan& plan, std::optional<transfer::Ending> ending) {
  const auto caller = transfer::Caller::of(plan);
  if (ending) return std::to_string(transfer::stage_out_apart(plan, caller, *ending));
  const auto [bytes, apart] = transfer::stage_in_apart(plan, caller);
  return fmt::format("{} {}", bytes, apart);
}

/// Stages in if there is no ending yet.
int stage(const std::string& plan_path, std::optional<transfer::Ending> ending) {
  try {
    protocol::TransferPlan plan;
    if (!plan.ParseFromString(os::read_file(plan_path))) {
      throw std::system_error{EBADMSG, std::generic_category(), fmt::format("read '{}'", plan_path)};
    }
    fmt::print("{}\n", plan.run() != 0 ? stage_apart(plan, ending) : stage_at_home(plan, ending));
    return 0;
  } catch (const std::system_error& error) {
    fmt::print("{}\n", text::printable(error.what()));
    return error.code().value();
  }
}

void answer_call() {
  auto incoming = call::pick_up(STDIN_FILENO);
  if (!incoming) return;
  switch (incoming->brief.purpose()) {
    case protocol::Call::SHELL: ranks::answer(std::move(*incoming)); break;
    case protocol::Call::TERMINAL: terminal::answer(std::move(*incoming)); break;
    default: transfer::answer(std::move(*incoming));
  }
}

}  // namespace

int run_command(std::span<const std::string> arguments) {
  // Both come with an errno, which is reported like any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  if (arguments.size() == 1 && arguments[0] == "answer") return status_of(answer_call);
  if (arguments.size() == 3 && arguments[0] == "logs")
    return status_of([&] { write_logs(arguments[1], arguments[2]); });
  if (arguments.size() == 2 && arguments[0] == "stage-in") return stage(arguments[1], std::nullopt);
  if (arguments.size() == 3 && arguments[0] == "stage-out") {
    if (const auto ending = parse_ending(arguments[2])) return stage(arguments[1], ending);
  }
  if (arguments.size() == 4 && arguments[0] == "remind") {
    const auto pid = text::to_number<pid_t>(arguments[1]), niceness = text::to_number<int>(arguments[3]);
    const auto start_ticks = text::to_number<std::uint64_t>(arguments[2]);
    if (pid && start_ticks && niceness)
      return status_of([&] { remind(*pid, *start_ticks, *niceness, os::read_all(STDIN_FILENO)); });
  }
  std::fputs(
      "roost-worker handles users' files for roostd, which starts it.\n"
      "Usage: roost-worker logs LOCKFILE HOME\n"
      "       roost-worker answer\n"
      "       roost-worker stage-in PLANFILE\n"
      "       roost-worker stage-out PLANFILE exit=N|signal=N|stopped\n"
      "       roost-worker remind PID START_TICKS NICENESS\n",
      stderr);
  return EINVAL;
}

}  // namespace roost::worker
