// The commands that stop, signal and rerun jobs.
#include <algorithm>
#include <chrono>

#include <fmt/core.h>

#include "ads/values.h"
#include "dialects/torque/attributes.h"
#include "dialects/torque/commands.h"
#include "dialects/torque/holds.h"
#include "protocol/phases.h"
#include "submit/words.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

using protocol::Act;

constexpr Usage qdel_usage{"qdel", "ab:cm:pt:W:", R"(Delete jobs, as Torque's qdel does.

Usage: qdel [-a] [-b SECONDS] [-m MESSAGE] [-p] [-t TASKS] [-W SECONDS] {ID... | ALL}

A running job gets SIGTERM, and SIGKILL if it lingers. An ID is 7, 7.server, 7[] or 7[2].

  -a          Do not wait for the job to end, which qdel does only with -W
  -b SECONDS  Keep trying for so long if the pool is out of reach
  -c          Clean up unreported jobs, of which roost has none
  -m MESSAGE  The reason, which roost show and the history give
  -p          Kill it at once
  -t TASKS    Only these tasks of an array, as in 0-9,12
  -W SECONDS  Kill it if it has not ended after so long
)"};

constexpr Usage qsig_usage{"qsig", "as:", R"(Send a signal to running jobs, as Torque's qsig does.

Usage: qsig [-a] [-s SIGNAL] {ID... | ALL}

  -a         Do not wait for the signal to arrive, which qsig never does
  -s SIGNAL  A name such as USR1 or SIGKILL, a number, suspend or resume; SIGTERM by default
)"};

constexpr Usage qrerun_usage{"qrerun", "f", R"(Stop jobs and queue them again, as Torque's qrerun does.

Usage: qrerun [-f] {ID... | ALL}

A job that has finished is queued again too.

  -f  Even one that was submitted with -r n
)"};

std::optional<std::chrono::seconds> seconds_in(const Flags& flags, char letter) {
  const std::optional<std::string_view> typed = flags.find(letter);
  if (!typed) return std::nullopt;
  const auto seconds = text::to_number<std::uint16_t>(*typed);
  if (!seconds) refuse_value(fmt::format("-{}", letter), *typed, "give up to 65535 seconds");
  return std::chrono::seconds{*seconds};
}

/// Returns when they have, or the time is up.
void await_end(Errand& errand, std::chrono::seconds patience) {
  using namespace std::chrono;
  const auto deadline = steady_clock::now() + patience;
  protocol::Watch watch;
  for (const Target& target : errand.targets()) watch.mutable_selection()->MergeFrom(target.jobs);
  watch.mutable_seen()->set_cancelling(1);
  while (protocol::active(watch.seen()) > 0) {
    const auto left = duration_cast<milliseconds>(deadline - steady_clock::now()).count();
    if (left <= 0) return;
    watch.set_timeout_ms(static_cast<std::uint32_t>(left));
    *watch.mutable_seen() = errand.pool().watch(watch);
  }
}

bool is_in_queue(client::Pool& pool, const Target& target) {
  bool is_found = false;
  client::for_each_stretch(pool, client::Listing::queue, {target.jobs},
                           [&](const auto&) { return !(is_found = true); });
  return is_found;
}

int delete_jobs(const Flags& flags) {
  if (flags.find('c') && flags.operands.empty()) return 0;
  const std::optional<std::chrono::seconds> delay = seconds_in(flags, 'W');
  const bool purges = flags.find('p').has_value();
  Errand errand{"qdel", flags.operands, tasks_in(flags), seconds_in(flags, 'b')};
  Act act = make_act(purges ? Act::KILL : Act::CANCEL);
  act.set_reason(std::string{flags.find('m').value_or("via qdel")});
  for (const Target* target : errand.act(act)) {
    // One that is still in the queue is on its way out already.
    if (!purges && !is_in_queue(errand.pool(), *target)) errand.refuse_state(*target);
  }
  if (delay && !errand.targets().empty()) {
    await_end(errand, *delay);
    errand.act(make_act(Act::KILL, {protocol::CANCELLING}));
  }
  return errand.status();
}

int signal_jobs(const Flags& flags) {
  const std::string name = text::lower(flags.find('s').value_or("SIGTERM"));
  const std::optional<int> number = submit::signal_number(name);
  Act act = make_act(Act::SIGNAL);
  if (name == "suspend" || name == "resume") {
    act.set_verb(name == "suspend" ? Act::SUSPEND : Act::CONTINUE);
  } else if (name == "0" || name == "null" || name == "signull") {
    act = make_act(Act::EDIT, {protocol::RUNNING, protocol::SUSPENDED});  // It only asks whether they run.
  } else if (number) {
    act.set_signal(*number);
  } else {
    return report("qsig", Refusal::unknown_signal, *flags.find('s'));
  }
  Errand errand{"qsig", flags.operands};
  for (const Target* target : errand.act(act)) errand.refuse_state(*target);
  return errand.status();
}

/// Returns whether the target has jobs in the queue.
bool rerun_running(Errand& errand, const Target& target, bool forces) {
  if (!is_in_queue(errand.pool(), target)) return false;
  Acts acts;
  bool is_barred = false;
  errand.for_each_row(target, {attribute::hold_types, attribute::rerunable}, [&](const posix::Row& jobs) {
    if (!is_running(jobs)) return;
    if (ads::string_of(jobs.ad, attribute::rerunable) == "n") {
      is_barred = !forces;
      if (is_barred) return;
      Act edit = make_act(Act::EDIT);
      add_label(edit, attribute::rerunable, "y");
      acts.add(std::move(edit), jobs);
    }
    Act stop =
        make_act(holds_of(jobs).empty() ? Act::REQUEUE : Act::HOLD, {protocol::RUNNING, protocol::SUSPENDED});
    stop.set_reason("via qrerun");
    acts.add(std::move(stop), jobs);
  });
  const bool has_changed = acts.send(errand.pool()) > 0;
  if (is_barred) errand.refuse(Refusal::not_rerunnable, target);
  if (!is_barred && !has_changed) errand.refuse_state(target);
  return true;
}

void rerun_finished(Errand& errand, const Target& target) {
  bool is_barred = false;
  const posix::RowQuery query{
      client::Listing::history_oldest_first, {target.jobs}, {attribute::rerunable}, first_task};
  posix::for_each_row(errand.pool(), query, [&](const posix::Row& jobs) {
    is_barred = ads::string_of(jobs.ad, attribute::rerunable) == "n";
    return !is_barred;
  });
  if (is_barred) return errand.refuse(Refusal::not_rerunnable, target);
  Act retry = make_act(Act::RETRY, {protocol::SUCCEEDED, protocol::FAILED, protocol::CANCELLED});
  retry.set_reason("via qrerun");
  *retry.mutable_selection() = target.jobs;
  errand.pool().act(retry);
}

int rerun_jobs(const Flags& flags) {
  Errand errand{"qrerun", flags.operands};
  const bool is_for_all = std::ranges::any_of(flags.operands, means_all);
  for (const Target& target : errand.targets()) {
    if (!rerun_running(errand, target, flags.find('f').has_value()) && !is_for_all)
      rerun_finished(errand, target);
  }
  return errand.status();
}

}  // namespace

int qdel(std::span<const std::string_view> arguments) {
  return run_command(qdel_usage, arguments, delete_jobs);
}

int qsig(std::span<const std::string_view> arguments) {
  return run_command(qsig_usage, arguments, signal_jobs);
}

int qrerun(std::span<const std::string_view> arguments) {
  return run_command(qrerun_usage, arguments, rerun_jobs);
}

}  // namespace roost::torque
