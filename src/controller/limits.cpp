#include "controller/limits.h"

#include <algorithm>
#include <csignal>

#include "ads/universe.h"
#include "ads/values.h"
#include "controller/live_runs.h"
#include "model/codes.h"
#include "submit/words.h"

namespace roost::controller {
namespace {

/// Three years, which an order to a supervisor has room for.
constexpr std::int64_t longest_seconds = 100'000'000;
/// A job may ask for this long to stop, HTCondor's default MachineMaxVacateTime, or for what the machine
/// gives.
constexpr std::int64_t longest_grace_ms = 600'000;

std::optional<std::int64_t> milliseconds_in(const classad::Ad& job, std::string_view attribute) {
  const auto seconds = ads::integer_of(job, attribute);
  if (!seconds || *seconds < 0) return std::nullopt;
  return std::min(*seconds, longest_seconds) * 1000;
}

}  // namespace

int signal_in(const classad::Ad& job, std::string_view attribute) {
  const auto number = ads::integer_of(job, attribute);
  return submit::signal_number(number ? std::to_string(*number) : ads::string_of(job, attribute)).value_or(0);
}

launch::Limits limits_of(const classad::Ad& job, const protocol::Node& node) {
  launch::Limits limits;
  const int signal = signal_in(job, "KillSig");
  limits.set_stop_signal(signal != 0 ? signal : SIGTERM);
  const std::int64_t grace_ms =
      milliseconds_in(job, "JobMaxVacateTime")
          .value_or(milliseconds_in(job, "KillSigTimeout").value_or(node.vacate_ms()));
  // One that books no slot keeps nobody waiting, and may have jobs of its own to see to their end.
  const bool is_unbounded = ads::universe_of(job) == Universe::scheduler;
  limits.set_grace_ms(is_unbounded ? grace_ms
                                   : std::min(grace_ms, std::max(node.vacate_ms(), longest_grace_ms)));
  limits.set_run_ms(milliseconds_in(job, "AllowedJobDuration").value_or(0));
  limits.set_execute_ms(milliseconds_in(job, "AllowedExecuteDuration").value_or(0));
  return limits;
}

Duration lease_of(const classad::Ad& job, Duration usual) {
  return std::max(Duration{milliseconds_in(job, "JobLeaseDuration").value_or(0)}, usual);
}

void order_time_limits(Change& change, int rank) {
  const protocol::Run& run = change.run(rank);
  if (has_ended(run) || run.has_stop_order()) return;
  change.order(rank, launch::Control::SET_RUN_LIMIT, run.limits().run_ms() / 1000);
  change.order(rank, launch::Control::SET_EXECUTE_LIMIT, run.limits().execute_ms() / 1000);
}

}  // namespace roost::controller
