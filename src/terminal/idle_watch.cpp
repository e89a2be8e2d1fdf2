#include "terminal/idle_watch.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "os/processes.h"

namespace roost::terminal {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr Clock::duration longest_notice = 5min;
/// CPU time comes in ticks of 10 ms, which a shorter period would take for work.
constexpr Clock::duration shortest_period = 500ms, longest_period = 1min;
/// Editors, notebooks and the like use less than a core's twentieth while they wait.
constexpr int busy_share = 20;

milliseconds duration_of(const timeval& time) {
  return milliseconds{time.tv_sec * 1000 + time.tv_usec / 1000};
}

milliseconds descendants_cpu() {
  rusage reaped{};
  ::getrusage(RUSAGE_CHILDREN, &reaped);
  milliseconds sum = duration_of(reaped.ru_utime) + duration_of(reaped.ru_stime);
  for (const pid_t pid : os::descendants_of(::getpid())) {
    if (const auto status = os::process_status(pid)) sum += status->user_cpu + status->system_cpu;
  }
  return sum;
}

}  // namespace

IdleWatch::IdleWatch(Clock::duration limit) : limit_{limit} { note_activity(); }

Clock::duration IdleWatch::notice() const { return std::min(limit_ / 2, longest_notice); }

void IdleWatch::note_activity() {
  has_warned_ = false;
  due_at_ = Clock::now() + limit_ - notice();
}

Clock::time_point IdleWatch::deadline() const {
  return std::min(due_at_, sampled_at_ + std::clamp(limit_ / 8, shortest_period, longest_period));
}

bool IdleWatch::has_computed(Clock::time_point now) {
  const milliseconds cpu = descendants_cpu();
  const Clock::duration period = std::max(now - std::exchange(sampled_at_, now), shortest_period);
  return (cpu - std::exchange(cpu_, cpu)) * busy_share > period;
}

IdleWatch::Verdict IdleWatch::check() {
  const Clock::time_point now = Clock::now();
  if (now < deadline()) return Verdict::none;
  if (has_computed(now)) note_activity();
  if (now < due_at_) return Verdict::none;
  // From now, so that the notice is whole even if we have been suspended.
  due_at_ = now + notice();
  return std::exchange(has_warned_, true) ? Verdict::end : Verdict::warn;
}

}  // namespace roost::terminal
