#include "terminal/idle_watch.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "launch/terminal.h"
#include "os/processes.h"

namespace roost::terminal {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr Clock::duration longest_notice = 5min;
/// Output may push a warning off the screen.
constexpr Clock::duration time_between_warnings = 1min;
/// CPU time comes in ticks of 10 ms, which a shorter period would take for work.
constexpr Clock::duration shortest_period = 500ms, longest_period = 1min;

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

void IdleWatch::note_activity() {
  notice_ = std::min(limit_ / 2, longest_notice);
  pause_ = {};
  due_at_ = Clock::now() + limit_ - notice_;
}

Clock::time_point IdleWatch::deadline() const {
  return std::min(due_at_, sampled_at_ + std::clamp(limit_ / 8, shortest_period, longest_period));
}

bool IdleWatch::has_computed(Clock::time_point now) {
  const milliseconds cpu = descendants_cpu();
  const Clock::duration period = std::max(now - std::exchange(sampled_at_, now), shortest_period);
  return cpu - std::exchange(cpu_, cpu) > period * launch::least_busy_cores;
}

IdleWatch::Verdict IdleWatch::check() {
  const Clock::time_point now = Clock::now();
  if (now < deadline()) return Verdict::none;
  if (has_computed(now)) note_activity();
  if (now < due_at_) return Verdict::none;
  notice_ -= pause_;
  pause_ = std::min(notice_, time_between_warnings);
  // From now, so that the notice is whole even if we have been suspended.
  due_at_ = now + pause_;
  return notice_ > 0s ? Verdict::warn : Verdict::end;
}

}  // namespace roost::terminal
