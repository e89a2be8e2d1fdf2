#include "cli/foreground.h"

#include <unistd.h>

#include <csignal>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "cli/card_state.h"
#include "cli/relay.h"
#include "cli/unawaited.h"
#include "cli/wording.h"
#include "client/reasons.h"
#include "model/codes.h"
#include "os/exit_status.h"
#include "os/file.h"
#include "text/printable.h"

namespace roost::cli {
namespace {

using namespace std::chrono_literals;

volatile std::sig_atomic_t last_signal = 0;
volatile std::sig_atomic_t signals_caught = 0;

/// A shell stops its script only if the command died of the signal.
void die_if_signalled() {
  if (last_signal == 0) return;
  std::signal(last_signal, SIG_DFL);
  std::raise(last_signal);
}

/// The first signal cancels and the second kills. The third leaves, even if nothing answers.
void remember(int signal) {
  last_signal = signal;
  signals_caught = signals_caught + 1;
  if (signals_caught == 3) die_if_signalled();
}

bool is_held_for(const protocol::JobRecord& record, HoldCode code) {
  return record.phase() == protocol::HELD && record.hold().code() == static_cast<std::int32_t>(code);
}

bool has_timed_out(const protocol::JobRecord& record) {
  return is_held_for(record, HoldCode::execute_limit_exceeded) ||
         is_held_for(record, HoldCode::run_limit_exceeded);
}

bool could_not_start(const protocol::JobRecord& record) {
  return record.phase() == protocol::HELD && !is_held_for(record, HoldCode::user_request) &&
         !is_held_for(record, HoldCode::out_of_resources) && record.run().state().has_failure();
}

}  // namespace

int exit_status(const protocol::JobRecord& record) {
  if (has_timed_out(record)) return timed_out_status;
  if (record.phase() == protocol::SUCCEEDED) return 0;
  if (record.phase() != protocol::FAILED) return did_not_finish_status;
  if (record.exit().has_signal()) return os::killed_by_signal + record.exit().signal();
  return record.exit().code() != 0 ? record.exit().code() : did_not_finish_status;
}

Foreground::Foreground(client::Pool& pool) : jobs_{pool} {
  // SIGHUP is not among them: a job should outlive a dropped connection.
  for (const int signal : {SIGINT, SIGTERM, SIGPIPE}) {
    if (std::signal(signal, remember) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

int Foreground::attend(const protocol::SetInfo& set) {
  selection_.add(set);
  jobs_.pool().outlast_outages();
  int status = 0;
  try {
    jobs_.for_each(selection_, [&](JobId id, const protocol::JobRecord& record) {
      const int its = attend(jobs_.make(id, record));
      if (status == 0) status = its;
      return signals_answered_ == 0;
    });
    answer_signals();
    mark_awaited(jobs_.pool().home(), Selection::of({&set, 1}));
  } catch (const client::PoolStopped&) {
    note(fmt::format("the pool was stopped, but keeps the job: `roost logs -f {}` follows it", set_id(set)));
    status = did_not_finish_status;
  } catch (const std::system_error& error) {
    // As in `roost run --wait yes | head`.
    if (error.code() != std::errc::broken_pipe) throw;
    act(protocol::Act::CANCEL, selection_.message(), "its output was no longer read");
    status = did_not_finish_status;
  }
  die_if_signalled();
  return status;
}

int Foreground::attend(Job job) {
  Relay relay{jobs_, std::move(job)};
  relay.connect(Stream::output,
                [](std::string_view bytes) { os::write_all(STDOUT_FILENO, bytes, "standard output"); });
  relay.connect(Stream::error,
                [](std::string_view bytes) { os::write_all(STDERR_FILENO, bytes, "standard error"); });
  relay.follow([&] {
    answer_signals();
    explain_delay(relay.job());
    if (has_gpu_warning(relay.job().record) && !std::exchange(has_warned_, true))
      note(fmt::format("job {}: {}", to_string(relay.job().id), jobs_.warning(relay.job().record)));
  });

  const auto& [id, set, record, ad] = relay.job();
  const bool status_says_it =
      record.phase() == protocol::FAILED && record.exit().has_code() && set.job_count() == 1;
  if (has_timed_out(record) || could_not_start(record)) {
    note(fmt::format("job {} {}: {}", to_string(id),
                     has_timed_out(record) ? "was stopped" : "could not start", recorded_reason(record)));
    // Whoever ran it has the answer, and would not think to look for it in the queue.
    act(protocol::Act::CANCEL, to_message({id.set, id.proc, id.proc + 1}), recorded_reason(record));
  } else if (record.phase() != protocol::SUCCEEDED && !status_says_it && signals_answered_ == 0) {
    note(fmt::format("job {} {}{}: {}", to_string(id), record.phase() == protocol::FAILED ? "" : "was ",
                     state_name(record.phase()), reason_and_remedy(id, record)));
  }
  if (record.phase() == protocol::FAILED && record.run().state().apart() == launch::RunState::EVERYTHING) {
    hint(
        fmt::format("{} does not share this folder, so the job had only the files that its command names by "
                    "relative paths.",
                    text::printable(record.run().node())));
  }
  return exit_status(record);
}

void Foreground::answer_signals() {
  if (signals_answered_ == signals_caught) return;
  const bool is_first = signals_answered_ == 0;
  signals_answered_ = signals_caught;
  act(is_first ? protocol::Act::CANCEL : protocol::Act::KILL, selection_.message(),
      "roost run was interrupted");
  if (is_first) hint(fmt::format(" Cancelling {}. Another Ctrl-C kills it at once.", selection_.ids()));
}

void Foreground::explain_delay(const Job& job) {
  if (has_explained_ || job.record.phase() != protocol::WAITING) return;
  if (jobs_.now() - from_millis(job.record.phase_since()) < 1s) return;
  has_explained_ = true;
  const protocol::Explanations found =
      jobs_.pool().explain(to_message({job.id.set, job.id.proc, job.id.proc + 1}), true);
  for (const protocol::Explanation& why : found.jobs()) {
    const std::string sentence = client::reason_sentence(why, jobs_.pool_info(), jobs_.now());
    why.never() ? note(sentence) : hint(sentence);
  }
}

void Foreground::act(protocol::Act::Verb verb, const protocol::Selection& jobs, std::string_view reason) {
  protocol::Act request;
  request.set_verb(verb);
  *request.mutable_selection() = jobs;
  request.set_reason(std::string{reason});
  jobs_.pool().act(request);
}

}  // namespace roost::cli
