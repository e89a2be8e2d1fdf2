#include "interactive/visit.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <utility>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "client/jobs.h"
#include "client/nodes.h"
#include "client/reasons.h"
#include "model/codes.h"
#include "model/hosts.h"
#include "protocol/phases.h"
#include "terminal/child.h"
#include "text/printable.h"

namespace roost::interactive {
namespace {

using namespace std::chrono_literals;
using Clock = client::Pool::Clock;
using protocol::JobRecord;

/// What stands in a job's way for less than this, as a job that is just ending does, is not worth a word.
constexpr auto patience = 1s;
constexpr auto longest_stop = 5s;
constexpr int interrupts[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};

volatile std::sig_atomic_t interrupt = 0;

/// A second Ctrl-C leaves even if the pool does not answer. A hang-up often comes twice by itself.
void note_interrupt(int signal) {
  interrupt = signal;
  if (signal == SIGINT) std::signal(signal, SIG_DFL);
}

void handle_interrupts(void (*handler)(int)) {
  for (const int signal : interrupts) {
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

/// Short at first, since most jobs start at once. A signal ends it.
void pause_after(Clock::duration waited) {
  const auto pause = std::clamp<Clock::duration>(waited / 4, 2ms, 250ms);
  ::poll(nullptr, 0, static_cast<int>(pause / 1ms));
}

bool is_held_on_purpose(const JobRecord& record) {
  const HoldCode code{record.hold().code()};
  return record.phase() == protocol::HELD &&
         (code == HoldCode::user_request || code == HoldCode::submitted_on_hold);
}

bool has_started(const JobRecord& record) {
  return record.phase() == protocol::RUNNING || record.phase() == protocol::SUSPENDED;
}

/// To follow "job 7.0". Empty if it may yet start.
std::string why_it_never_starts(const JobRecord& record) {
  switch (record.phase()) {
    case protocol::CANCELLING:
    case protocol::CANCELLED: return fmt::format("was cancelled: {}", record.remove_reason());
    case protocol::SUCCEEDED:
    case protocol::FAILED: return "has finished";
    case protocol::HELD:
      if (is_held_on_purpose(record)) return "";
      return fmt::format("{}: {}", record.run().state().has_failure() ? "could not start" : "is held",
                         record.hold().reason());
    default: return "";
  }
}

}  // namespace

void defer_interrupts() { handle_interrupts(note_interrupt); }

std::string users_shell() { return terminal::users_shell(); }

Visit::Visit(client::Pool& pool, JobId job, Terms terms) : pool_{pool}, job_{job}, terms_{std::move(terms)} {
  client::add_job(selection_, job);
}

Visit::~Visit() {
  try {
    if (terms_.cancels == Cancels::if_unused)
      cancel(fmt::format("{} did not get as far as attaching to it", terms_.program));
  } catch (const std::exception& error) {
    say(fmt::format("job {} could not be cancelled: {}", to_string(job_), error.what()));
  }
}

void Visit::await_start() try {
  protocol::ListSets request;
  request.add_ids(job_.set);
  const protocol::Sets found = pool_.list_sets(request);
  if (found.sets().empty()) throw NoStart{fmt::format("there is no job {}", to_string(job_))};
  if (!pool_.caller().owns(found.sets(0))) {
    throw NoStart{fmt::format("job {} is {}'s, and only its owner may attach to it", to_string(job_),
                              text::printable(found.sets(0).owner()))};
  }
  is_interactive_ = found.sets(0).is_interactive();
  if (terms_.may_wait) pool_.outlast_outages();
  wait_in_line();
} catch (const client::PoolStopped&) {
  terms_.cancels = Cancels::never;  // That would start the pool again.
  throw;
}

std::optional<std::uint32_t> Visit::rank_on(std::string_view node) const {
  for (int rank = 0; rank < ads::ranks_of(record_); ++rank) {
    if (is_same_host(node, ads::run_of(record_, rank).node())) return static_cast<std::uint32_t>(rank);
  }
  return std::nullopt;
}

void Visit::wait_in_line() {
  const Clock::time_point began = Clock::now();
  Clock::time_point next_question = began + patience;
  std::string told;
  for (;; pause_after(Clock::now() - began)) {
    end_if_interrupted();
    look();
    if (has_started(record_) && record_.run().state().stage() != launch::RunState::STAGING_IN) return;
    if (const std::string why = why_it_never_starts(record_); !why.empty())
      throw NoStart{text::printable(fmt::format("job {} {}", to_string(job_), why))};
    if (Clock::now() < next_question) continue;
    next_question = Clock::now() + patience;

    // The full answer costs the pool a forecast, so it is asked for only when there is news.
    const std::string obstacle = find_obstacle(false);
    const std::string sentence = obstacle.empty() || obstacle == told ? "" : find_obstacle(true);
    if (sentence.empty()) continue;
    told = obstacle;
    if (!terms_.may_wait && !has_started(record_)) throw Busy{sentence};
    std::fputs((sentence + '\n').c_str(), stderr);
  }
}

std::string Visit::find_obstacle(bool in_full) {
  const std::string id = to_string(job_);
  if (record_.phase() == protocol::HELD) return fmt::format("Job {0} is held until `roost release {0}`.", id);
  if (has_started(record_))
    return text::printable(fmt::format("Job {} is being set up on {}.", id, record_.run().node()));
  const protocol::Explanations found = pool_.explain(selection_, in_full);
  if (found.jobs().empty() || found.jobs(0).obstacle().kind() == protocol::Obstacle::NONE) return "";
  const protocol::Explanation& why = found.jobs(0);
  // Without the amounts, which change with every job that comes or goes.
  if (!in_full)
    return fmt::format("{} {}", static_cast<int>(why.obstacle().kind()), why.obstacle().subject());
  const protocol::PoolInfo pool = pool_.describe();
  return client::reason_sentence(why, pool, client::time_in(pool));
}

void Visit::end_if_interrupted() {
  if (interrupt == 0) return;
  if (terms_.cancels != Cancels::never) {
    cancel(fmt::format("{} was interrupted while it waited", terms_.program));
    if (interrupt == SIGINT && ::isatty(STDERR_FILENO) != 0) std::fputc('\n', stderr);
    say(fmt::format("job {} is cancelled", to_string(job_)));
  }
  // A shell stops its script only if the command died of the signal.
  std::signal(interrupt, SIG_DFL);
  std::raise(interrupt);
}

Outcome Visit::attach(Attachment attachment) {
  end_if_interrupted();
  const bool is_sole_purpose = std::exchange(terms_.cancels, Cancels::never) == Cancels::if_unused;
  attachment.program = terms_.program;
  const Outcome outcome = interactive::attach(pool_, job_, attachment);
  handle_interrupts(SIG_DFL);

  const bool was_jobs_own =
      is_interactive_ && attachment.rank == 0 && attachment.command.empty() && !attachment.wants_new;
  const std::string id = to_string(job_);
  switch (outcome.kind) {
    case Outcome::Kind::exited:
      if (was_jobs_own) await_end(outcome);
      break;
    case Outcome::Kind::detached:
      if (outcome.can_return) {
        say(fmt::format("detached from job {0}, which goes on; `roost attach {0}` returns to it", id));
      } else if (was_jobs_own && is_sole_purpose) {
        cancel(fmt::format("{} was interrupted while it attached", terms_.program));
      }
      break;
    case Outcome::Kind::displaced: say(fmt::format("job {} is now attached to elsewhere", id)); break;
    case Outcome::Kind::run_ended:
      say(fmt::format("job {} {}", id, outcome.why));
      if (was_jobs_own) await_end(outcome);
      break;
  }
  return outcome;
}

void Visit::await_end(const Outcome& outcome) try {
  const Clock::time_point began = Clock::now();
  const bool has_exited = outcome.kind == Outcome::Kind::exited;
  for (;; pause_after(Clock::now() - began)) {
    pool_.outlast_outages(Clock::now() + longest_stop);
    look();
    if (!protocol::has_live_run(record_)) break;
    if (!has_exited && Clock::now() - began > longest_stop) return;
  }
  if (protocol::is_finished(record_.phase()) || is_held_on_purpose(record_)) return;
  // Another run would only wait for somebody to attach.
  const bool is_held = record_.phase() == protocol::HELD;
  if (is_held && has_exited) say(fmt::format("job {}: {}", to_string(job_), record_.hold().reason()));
  cancel(is_held ? record_.hold().reason() : "its session has ended");
} catch (const std::runtime_error&) {
  return;  // The pool is out of reach, but the session's outcome stands.
}

void Visit::cancel(std::string_view reason) {
  terms_.cancels = Cancels::never;
  protocol::Act act;
  *act.mutable_selection() = selection_;
  act.set_reason(std::string{reason});
  pool_.act(act);
}

void Visit::look() {
  using enum client::Listing;
  // A job that moves from one listing to the other meanwhile shows in the next.
  for (const client::Listing listing : {queue, history_newest_first, queue}) {
    bool is_found = false;
    client::for_each_stretch(pool_, listing, selection_, [&](const protocol::Stretch& jobs) {
      record_ = jobs.record();
      is_found = true;
      return false;
    });
    if (is_found) return;
  }
  throw NoStart{fmt::format("there is no job {}", to_string(job_))};
}

// The terminal may have hung up, for which fmt::print would throw.
void Visit::say(std::string_view sentence) const {
  std::fputs(fmt::format("{}: {}\n", terms_.program, text::printable(sentence)).c_str(), stderr);
}

}  // namespace roost::interactive
