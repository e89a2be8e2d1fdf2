#include "controller/interactive.h"

#include <algorithm>

#include <fmt/core.h>

#include "ads/interactive.h"
#include "ads/values.h"
#include "controller/commands.h"
#include "controller/run_log.h"
#include "launch/terminal.h"
#include "text/quantities.h"

namespace roost::controller {
namespace {

/// The server adds it to a count of nanoseconds.
constexpr Duration longest_idle_limit = std::chrono::years{100};
/// More than a log takes, and less than a slow download.
constexpr std::int64_t least_busy_bytes_per_second = 100'000;

}  // namespace

bool is_interactive(const classad::Ad& job) {
  return ads::integer_of(job, ads::interactive_job).value_or(0) != 0;
}

protocol::Interactive interactive_terms(const classad::Ad& job, const protocol::Policy& policy) {
  const std::int64_t most_ms = longest_idle_limit.count();
  const std::int64_t pools = std::min(policy.interactive_idle_ms(), most_ms);
  const std::int64_t own =
      std::clamp<std::int64_t>(ads::integer_of(job, ads::idle_limit).value_or(0), 0, most_ms / 1000) * 1000;
  protocol::Interactive terms;
  terms.set_idle_limit_ms(own > 0 && pools > 0 ? std::min(own, pools) : std::max(own, pools));
  return terms;
}

void put_under_terminal(protocol::StartRun& order, const protocol::Interactive& terms,
                        const protocol::Node& node) {
  const auto wrap = [&](launch::Program& program) {
    std::vector<std::string> words{std::to_string(terms.idle_limit_ms()), program.path()};
    words.insert(words.end(), program.arguments().begin(), program.arguments().end());
    program.set_path(fmt::format("{}/{}", node.programs(), launch::terminal_server));
    program.mutable_arguments()->Assign(words.begin(), words.end());
  };
  wrap(*order.mutable_program());
  if (order.has_program_apart()) wrap(*order.mutable_program_apart());
}

bool shows_unseen_work(int rank, const launch::Present& present) {
  return (rank != 0 && present.cores() > launch::least_busy_cores) ||
         std::max(present.read_per_second(), present.written_per_second()) > least_busy_bytes_per_second;
}

bool cancel_if_unused(Change& change) {
  const protocol::Run& run = change.run();
  const int signal = run.state().exit().signal();
  if (!run.has_interactive() || run.has_stop_order() ||
      (signal != launch::died_idle && signal != launch::died_unattended))
    return false;
  const std::chrono::seconds limit{run.interactive().idle_limit_ms() / 1000};
  const std::string reason = signal == launch::died_idle ? fmt::format("It was idle for its limit of {}",
                                                                       text::format_duration(limit))
                                                         : "Nobody attached to it";
  *change.log(change.now).mutable_evicted() = describe_end(change.record(), reason);
  return cancel(change, reason);
}

void cancel_if_rerun(Change& change) {
  const launch::RunState& state = change.run().state();
  const bool has_begun = state.executing_at() != 0 && !state.has_failure();
  if (!change.run().has_interactive() || !has_begun || change.phase() != protocol::WAITING) return;
  std::string cause = "It was evicted";
  for (const protocol::Event& event : change.events) {
    if (!event.evicted().reason().empty()) cause = event.evicted().reason();
  }
  cancel(change, fmt::format("{}. An interactive job does not start again", cause));
}

}  // namespace roost::controller
