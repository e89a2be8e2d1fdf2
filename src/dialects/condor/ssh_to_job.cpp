#include "dialects/condor/ssh_to_job.h"

#include <cstdio>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/slot_ads.h"
#include "dialects/condor/pool_flags.h"
#include "interactive/visit.h"
#include "term/output.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

using interactive::Attachment;
using interactive::Visit;
using Words = std::span<const std::string_view>;

constexpr std::string_view no_ssh = "roost reaches the job without ssh";

constexpr auto flags = joined(
    std::to_array<Flag>({
        {"auto-retry", 1, "", "Wait for the job to start"},
        {"remove-on-interrupt", 1, "", "Remove the job if this is interrupted"},
        {"shells", 2, "<a,b>", "Use the first of these shells that the job's machine has"},
        {"ssh", 2, "<command>", "Only ssh with -t, -T or -n; to copy files, use rsync -e condor_ssh_to_job"},
        {"x", 1, "", "Forward no X11, as roost never does"},
        unsupported("X", 1, "X11 is not forwarded"),
        unsupported("keygen-options", 1, no_ssh),
    }),
    pool_flags);
constexpr Usage usage{.program = "condor_ssh_to_job",
                      .synopsis = "[options] <cluster>[.<proc>[.<node>]] [-t | -T] [-n] [<command>...]",
                      .flags = flags,
                      .takes_command = true};

struct Target {
  JobId job;
  std::uint32_t rank = 0;
};

Target read_target(Words operands) {
  const std::string_view word = operands.empty() ? "" : operands.front();
  const std::size_t second_dot = word.find('.', word.find('.') + 1);
  const auto pattern = parse_job_pattern(word.substr(0, second_dot));
  const auto rank =
      second_dot == std::string_view::npos ? 0 : text::to_number<std::uint32_t>(word.substr(second_dot + 1));
  if (!pattern || !rank) throw UsageError{"name a job, as in: condor_ssh_to_job 12.0"};
  return {{pattern->set, pattern->proc.value_or(0)}, *rank};
}

struct SshOptions {
  std::optional<bool> wants_terminal;
  bool passes_input = true;
};

/// HTCondor hands the words after the id to ssh, which takes its own options from them. Returns the rest.
Words take_ssh_options(Words words, SshOptions& ssh) {
  for (; !words.empty() && words.front().starts_with('-'); words = words.subspan(1)) {
    if (words.front() == "--") return words.subspan(1);
    for (const char letter : words.front().substr(1)) {
      if (letter == 't' || letter == 'T') {
        ssh.wants_terminal = letter == 't';
      } else if (letter == 'n') {
        ssh.passes_input = false;
      } else if (letter != 'q' && letter != 'x' && letter != 'a') {
        throw UsageError{
            fmt::format("ssh's option {} is not supported: {}", text::printable(words.front()), no_ssh)};
      }
    }
  }
  return words;
}

void take_ssh_command(std::string_view command, SshOptions& ssh) {
  const std::vector<std::string_view> words = text::split(command);
  if (!words.empty() && (words.front() == "ssh" || words.front().ends_with("/ssh")) &&
      take_ssh_options(Words{words}.subspan(1), ssh).empty())
    return;
  throw UsageError{fmt::format(
      "-ssh {} is not supported: {}; to copy files, write as in: rsync -e condor_ssh_to_job 12.0:FILE .",
      text::printable(command), no_ssh)};
}

/// As with ssh, a shell reads the command's words.
std::vector<std::string> remote_command(const CommandLine& line, Words words) {
  if (words.empty() && !line.has("shells")) return {};
  std::string script = "for shell in";
  const std::string own = interactive::users_shell();
  for (const std::string_view shell : text::split(line.value("shells").value_or(own), ", "))
    script.append(" ").append(text::shell_word(shell));
  script += R"( /bin/sh; do command -v "$shell" >/dev/null && exec "$shell" "$@"; done)";
  if (words.empty()) return {"/bin/sh", "-c", script, "sh", "-l"};
  return {"/bin/sh", "-c", script, "sh", "-c", text::join(words, " ")};
}

/// A shell at a terminal is framed by the lines that HTCondor and ssh print.
interactive::Outcome log_in(Visit& visit, const Attachment& attachment, bool is_shell) {
  const protocol::Run run = ads::run_of(visit.record(), static_cast<int>(attachment.rank));
  if (is_shell) fmt::print("Welcome to {}!\n", text::printable(ads::slot_name(run)));
  term::flush_stdout();
  interactive::Outcome outcome = visit.attach(attachment);
  if (attachment.wants_terminal)
    std::fprintf(stderr, "Connection to condor-job.%s closed.\n", text::printable(run.node()).c_str());
  return outcome;
}

}  // namespace

int ssh_to_job(Words arguments) {
  const auto line = CommandLine::parse(usage, arguments);
  if (!line) return 0;
  require_local_pool(*line);
  const std::vector<std::string_view> operands = line->operands();
  const auto [job, rank] = read_target(operands);

  SshOptions ssh;
  if (const auto program = line->value("ssh")) take_ssh_command(*program, ssh);
  const Words command = take_ssh_options(Words{operands}.subspan(1), ssh);
  const Attachment attachment{
      .wants_new = true,
      .rank = rank,
      .command = remote_command(*line, command),
      .wants_terminal = ssh.wants_terminal.value_or(command.empty() && Attachment::is_at_a_terminal()),
      .passes_input = ssh.passes_input};

  const bool removes = line->has("remove-on-interrupt");
  if (removes) interactive::defer_interrupts();
  client::Pool pool;
  const auto cancels = removes ? Visit::Cancels::if_interrupted : Visit::Cancels::never;
  Visit visit{pool, job, {std::string{usage.program}, cancels, line->has("auto-retry")}};
  try {
    visit.await_start();
  } catch (const interactive::Busy& busy) {
    throw std::runtime_error{
        fmt::format("job {} is not running; -auto-retry waits until it is\n{}", to_string(job), busy.what())};
  }
  if (rank >= static_cast<std::uint32_t>(ads::ranks_of(visit.record())))
    throw std::runtime_error{fmt::format("job {} has no node {}", to_string(job), rank)};
  const interactive::Outcome outcome = log_in(visit, attachment, command.empty());
  if (removes && outcome.kind == interactive::Outcome::Kind::detached && outcome.exit.has_signal())
    visit.cancel("condor_ssh_to_job was interrupted");
  return outcome.status();
}

int enter_interactive_job(client::Pool& pool, JobId job) {
  Visit visit{pool, job, {.program = "condor_submit"}};
  term::flush_stdout();
  std::fputs("Waiting for job to start...\n", stderr);
  visit.await_start();
  return log_in(visit, {}, true).status();
}

}  // namespace roost::condor
