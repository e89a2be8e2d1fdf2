#include "interactive/scout.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <tuple>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "call/call.h"
#include "client/jobs.h"
#include "launch/terminal.h"
#include "os/error.h"
#include "os/socket.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::interactive {
namespace {

using launch::RunState;
using terminal::Finding;

struct Found {
  protocol::SetInfo set;
  protocol::JobRecord record;
};

std::optional<Found> find_job(client::Pool& pool, JobId id) {
  protocol::Selection selection;
  client::add_job(selection, id);
  std::optional<Found> found;
  for (const client::Listing listing : {client::Listing::queue, client::Listing::history_newest_first}) {
    if (found) break;
    client::for_each_job(pool, listing, selection, [&](const client::Job& job) {
      found = {job.set(), job.record()};
      return false;
    });
  }
  return found;
}

Finding finding_of(Finding::Standing standing, std::string_view why = {}) {
  Finding finding;
  finding.set_standing(standing);
  finding.set_why(text::printable(why.substr(0, why.find('\n'))));
  return finding;
}

/// Reasons are sentences of their own.
std::string with_reason(std::string_view fact, const std::string& reason) {
  return reason.empty() ? std::string{fact} : fmt::format("{}. {}", fact, reason);
}

/// Empty if it has passed none.
std::string passed_limit(const protocol::Run& run) {
  const auto time = [](std::int64_t millis) {
    return fmt::format("has reached its time limit of {}",
                       text::format_duration(std::chrono::seconds{millis / 1000}));
  };
  const auto size = [](std::string_view of, std::int64_t kib) {
    return fmt::format("has passed its limit of {} of {}", text::format_size(kib, text::SizeUnit::kib), of);
  };
  switch (run.state().interruption()) {
    // The run's copy of a limit does not follow an edit.
    case RunState::RUN_LIMIT:
    case RunState::EXECUTE_LIMIT:
      if (run.has_edits_at_start()) return "has reached its time limit";
      return time(run.state().interruption() == RunState::RUN_LIMIT ? run.limits().run_ms()
                                                                    : run.limits().execute_ms());
    case RunState::MEMORY_LIMIT: return size("memory", run.confinement().memory_kib());
    case RunState::DISK_LIMIT: return size("scratch space", run.confinement().disk_kib());
    case RunState::MACHINE_OUT_OF_MEMORY:
      return fmt::format("was ended, as {} ran out of memory", run.node());
    case RunState::PROCESS_LIMIT: return "has passed its limit of processes";
    default: return {};
  }
}

/// Empty if its program has ended by itself, or has not ended.
std::string why_cut_short(const protocol::JobRecord& record) {
  const protocol::Run& run = record.run();
  const bool is_cancelled = record.phase() == protocol::CANCELLING || record.phase() == protocol::CANCELLED;
  if (is_cancelled) return with_reason("was cancelled", record.remove_reason());
  if (record.phase() == protocol::HELD) return with_reason("was held", record.hold().reason());
  if (std::string limit = passed_limit(run); !limit.empty()) return limit;
  if (run.state().has_failure()) return with_reason("has failed", run.state().failure().message());
  if (run.state().interruption() == RunState::NONE && !run.has_stop_order()) return {};
  return with_reason(run.has_stop_order() ? "was evicted" : fmt::format("was lost on {}", run.node()),
                     run.lost_because());
}

Finding standing_of(const protocol::JobRecord& record, const Target& target) {
  const protocol::Run* run =
      target.rank < ads::ranks_of(record) ? &ads::run_of(record, target.rank) : nullptr;
  if (run == nullptr || run->state().run() != target.run)
    return finding_of(Finding::OVER, "has been stopped and started again");
  const RunState& state = run->state();
  if (const std::string why = why_cut_short(record); !why.empty()) return finding_of(Finding::OVER, why);
  if (state.has_exit()) {
    const int signal = state.exit().signal();
    // It is about to be cancelled.
    if (run->has_interactive() && (signal == launch::died_idle || signal == launch::died_unattended))
      return finding_of(Finding::OVER, "was ended, as nobody used it");
    Finding finding = finding_of(Finding::OVER, "has ended");
    *finding.mutable_exit() = state.exit();
    return finding;
  }
  if (state.stage() > RunState::EXECUTING) return finding_of(Finding::OVER, "has ended");
  if (record.phase() == protocol::SUSPENDED) return finding_of(Finding::SUSPENDED);
  return finding_of(state.stage() == RunState::EXECUTING ? Finding::RUNNING : Finding::STARTING);
}

Scout::Report call_run(const Target& target) {
  Finding finding = look_at(target);
  if (finding.standing() != Finding::RUNNING) return {std::move(finding)};
  protocol::Call call;
  call.set_purpose(protocol::Call::TERMINAL);
  call.set_run(target.run);
  try {
    return {std::move(finding), call::place(target.home.calls_socket(), call)};
  } catch (const call::Refused& refused) {
    if (refused.may_pass) return {finding_of(Finding::OUT_OF_REACH, refused.what())};
    finding = look_at(target);  // It may have ended meanwhile.
    return {finding.standing() == Finding::RUNNING ? finding_of(Finding::REFUSED, refused.what()) : finding};
  }
}

[[noreturn]] void be_scout(const Target& target, const os::File& client) noexcept {
  ::setsid();  // The terminal's signals are for the client.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    const Scout::Report report = call_run(target);
    // Some descriptor always comes first, since reading a frame would drop one that follows it.
    std::ignore = os::send_file(client.fd(), (report.line ? report.line : client).fd()) &&
                  os::send_frame(client.fd(), report.finding.SerializeAsString());
  } catch (const std::exception&) {
    ::_exit(1);
  }
  ::_exit(0);
}

}  // namespace

Target find_target(client::Pool& pool, JobId job, std::uint32_t rank) {
  const std::optional<Found> found = find_job(pool, job);
  const auto refusal = [&](std::string_view why) {
    return std::runtime_error{fmt::format("job {} {}", to_string(job), why)};
  };
  if (!found) throw refusal("does not exist");
  if (!pool.caller().owns(found->set))
    throw refusal(fmt::format("is {}'s", text::printable(found->set.owner())));
  if (!found->record.has_run()) throw refusal("has not started");
  const int ranks = ads::ranks_of(found->record);
  if (std::cmp_greater_equal(rank, ranks))
    throw refusal(fmt::format("has only {}", text::counted(ranks, "slot")));
  const auto its_rank = static_cast<int>(rank);
  return {pool.home(), job, its_rank, ads::run_of(found->record, its_rank).state().run()};
}

Finding look_at(const Target& target) try {
  client::Pool pool{target.home};
  pool.only_watch();
  const std::optional<Found> found = find_job(pool, target.job);
  return found ? standing_of(found->record, target) : finding_of(Finding::OVER, "has ended");
} catch (const std::exception& error) {
  return finding_of(Finding::OUT_OF_REACH, error.what());
}

Scout::Scout(const Target& target) {
  auto [ours, its] = os::socket_pair(SOCK_STREAM);
  pid_ = os::check(::fork(), "fork");
  if (pid_ == 0) be_scout(target, its);
  socket_ = std::move(ours);
}

Scout::~Scout() {
  ::kill(pid_, SIGKILL);
  os::uninterrupted([&] { return ::waitpid(pid_, nullptr, 0); });
}

Scout::Report Scout::report() const {
  Report report{.line = os::receive_file(fd())};
  const auto frame = report.line ? os::FrameReader{}.receive(fd()) : std::nullopt;
  if (!frame || !report.finding.ParseFromString(*frame))
    report.finding = finding_of(Finding::OUT_OF_REACH, "the call has failed");
  if (report.finding.standing() != Finding::RUNNING) report.line.close();
  return report;
}

}  // namespace roost::interactive
