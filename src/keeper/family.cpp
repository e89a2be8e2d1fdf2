#include "keeper/family.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "os/processes.h"

namespace roost::keeper {
namespace {

std::int64_t millis(const timeval& time) { return time.tv_sec * 1000 + time.tv_usec / 1000; }

launch::Usage usage_of_reaped() {
  rusage reaped{};
  ::getrusage(RUSAGE_CHILDREN, &reaped);
  launch::Usage usage;
  usage.set_user_cpu_ms(millis(reaped.ru_utime));
  usage.set_system_cpu_ms(millis(reaped.ru_stime));
  usage.set_peak_memory_kib(reaped.ru_maxrss);
  return usage;
}

/// A process that is reaped between two readings is missed by both, so a sample can come out too low.
void raise_to(launch::Usage& usage, const launch::Usage& sample) {
  usage.set_user_cpu_ms(std::max(usage.user_cpu_ms(), sample.user_cpu_ms()));
  usage.set_system_cpu_ms(std::max(usage.system_cpu_ms(), sample.system_cpu_ms()));
  usage.set_peak_memory_kib(std::max(usage.peak_memory_kib(), sample.peak_memory_kib()));
  usage.set_processes(sample.processes());
}

}  // namespace

void signal_family(int signal) {
  for (const pid_t pid : os::descendants_of(::getpid())) ::kill(pid, signal);
}

void suspend_family() {
  std::set<pid_t> stopped;
  for (bool found_more = true; found_more;) {
    found_more = false;
    for (const pid_t pid : os::descendants_of(::getpid())) {
      if (stopped.insert(pid).second && ::kill(pid, SIGSTOP) == 0) found_more = true;
    }
  }
}

void kill_family() {
  sigset_t child_ended;
  ::sigemptyset(&child_ended);
  ::sigaddset(&child_ended, SIGCHLD);
  // A walk of /proc can miss a process that forks and exits meanwhile. waitpid cannot, so it has the last
  // word.
  for (pid_t reaped = 0; (reaped = ::waitpid(-1, nullptr, WNOHANG)) >= 0;) {
    if (reaped > 0) continue;
    for (const pid_t pid : os::descendants_of(::getpid())) {
      // Its group too, which catches forks in flight. Children leave our own group as their first act.
      if (const pid_t group = ::getpgid(pid); group > 1 && group != ::getpgrp()) ::kill(-group, SIGKILL);
      ::kill(pid, SIGKILL);
    }
    const timespec patience{.tv_nsec = 100'000'000};
    ::sigtimedwait(&child_ended, nullptr, &patience);
  }
}

void measure_family(launch::Usage& usage) {
  launch::Usage sample = usage_of_reaped();
  std::int64_t resident_kib = 0;
  for (const pid_t pid : os::descendants_of(::getpid())) {
    const auto status = os::process_status(pid);
    if (!status) continue;
    sample.set_user_cpu_ms(sample.user_cpu_ms() + status->user_cpu.count());
    sample.set_system_cpu_ms(sample.system_cpu_ms() + status->system_cpu.count());
    sample.set_processes(sample.processes() + 1);
    resident_kib += status->resident_kib;
  }
  sample.set_peak_memory_kib(std::max(sample.peak_memory_kib(), resident_kib));
  raise_to(usage, sample);
}

void measure_ended_family(launch::Usage& usage) { raise_to(usage, usage_of_reaped()); }

}  // namespace roost::keeper
