#include "keeper/lease_timer.h"

#include <sys/timerfd.h>

#include <algorithm>

#include "launch/lease.h"
#include "os/error.h"

namespace roost::keeper {
namespace {

constexpr std::int64_t longest_time_to_die_ms = 5000;

os::File make_timer() {
  os::File timer{::timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC)};
  if (timer) return timer;
  return os::File{
      os::check(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "timerfd")};  // Before Linux 3.15.
}

}  // namespace

LeaseTimer::LeaseTimer(const launch::Launch& launch) : launch_{launch} {
  if (launch.limits().lease_ms() <= 0) return;
  timer_ = make_timer();
  // Failing the file, the order to start is itself a contact.
  contact_ms_ = launch::last_contact(launch.lease()).value_or(launch::boot_ms());
  ring_in(1);
}

LeaseTimer::Standing LeaseTimer::check() {
  if (!timer_) return Standing::holds;
  // Both come out of the lease, of which nearly all must be left to ride out a fault.
  const std::int64_t lease = launch_.limits().lease_ms();
  const std::int64_t until_kill = lease - std::min(lease / 40, longest_time_to_die_ms);
  const std::int64_t until_stop = until_kill - std::min(lease / 10, launch_.limits().grace_ms());

  const std::int64_t now = launch::boot_ms();
  if (now - contact_ms_ >= until_stop)
    contact_ms_ = std::max(contact_ms_, launch::last_contact(launch_.lease()).value_or(contact_ms_));
  const std::int64_t silence = now - contact_ms_;
  ring_in(silence < until_stop ? until_stop - silence : std::max<std::int64_t>(until_kill - silence, 0));
  return silence < until_stop ? Standing::holds : silence < until_kill ? Standing::ending : Standing::over;
}

/// 0 is never.
void LeaseTimer::ring_in(std::int64_t millis) const {
  const itimerspec time{.it_value = {.tv_sec = millis / 1000, .tv_nsec = millis % 1000 * 1'000'000}};
  os::check(::timerfd_settime(fd(), 0, &time, nullptr), "set a timer");
}

}  // namespace roost::keeper
