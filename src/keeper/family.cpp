#include "keeper/family.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>

#include <fmt/core.h>

#include "keeper/cgroup.h"
#include "os/file.h"
#include "os/processes.h"
#include "os/signals.h"
#include "text/strings.h"

namespace roost::keeper {
namespace {

constexpr std::int64_t block_bytes = 512;

std::int64_t millis(const timeval& time) { return time.tv_sec * 1000 + time.tv_usec / 1000; }

/// A process that is reaped between two readings is missed by both, so a sample can come out too low.
void raise_to(launch::Usage& usage, const launch::Usage& sample) {
  usage.set_user_cpu_ms(std::max(usage.user_cpu_ms(), sample.user_cpu_ms()));
  usage.set_system_cpu_ms(std::max(usage.system_cpu_ms(), sample.system_cpu_ms()));
  usage.set_bytes_read(std::max(usage.bytes_read(), sample.bytes_read()));
  usage.set_bytes_written(std::max(usage.bytes_written(), sample.bytes_written()));
  usage.set_peak_threads(std::max({usage.peak_threads(), sample.peak_threads(), 1U}));
  usage.set_processes(sample.processes());
}

/// Empty if the process has gone or is not ours to read.
std::string read_proc(const std::string& path) {
  const os::File file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t count = 0; (count = ::read(file.fd(), buffer.data(), buffer.size())) > 0;)
    text.append(buffer.data(), count);
  return text;
}

/// Most processes have one thread, and then the threads need no listing.
void add_children(std::vector<pid_t>& found, pid_t parent, std::int64_t threads) {
  if (threads > 1) {
    std::ranges::copy(os::children_of(parent), std::back_inserter(found));
    return;
  }
  const std::string list = read_proc(fmt::format("/proc/{0}/task/{0}/children", parent));
  for (const std::string_view word : text::split(list))
    found.push_back(text::to_number<pid_t>(word).value_or(0));
}

}  // namespace

void Family::signal(int signal) {
  for (const pid_t pid : os::descendants_of(::getpid())) ::kill(pid, signal);
}

void Family::suspend() {
  std::set<pid_t> stopped;
  for (bool found_more = true; found_more;) {
    found_more = false;
    for (const pid_t pid : os::descendants_of(::getpid())) {
      if (stopped.insert(pid).second && ::kill(pid, SIGSTOP) == 0) found_more = true;
    }
  }
}

bool Family::reap(pid_t awaited, std::optional<int>& awaited_status, pid_t helper) {
  int status = 0;
  rusage used{};
  pid_t pid = 0;
  while ((pid = ::wait4(-1, &status, WNOHANG, &used)) > 0) {
    if (pid == awaited) awaited_status = status;
    if (pid == helper) continue;
    reaped_.set_bytes_read(reaped_.bytes_read() + used.ru_inblock * block_bytes);
    reaped_.set_bytes_written(reaped_.bytes_written() + used.ru_oublock * block_bytes);
    reaped_.set_user_cpu_ms(reaped_.user_cpu_ms() + millis(used.ru_utime));
    reaped_.set_system_cpu_ms(reaped_.system_cpu_ms() + millis(used.ru_stime));
    reaped_.set_peak_memory_kib(std::max(reaped_.peak_memory_kib(), used.ru_maxrss));
  }
  return pid == 0;
}

void Family::kill() {
  const sigset_t child_ended = os::signal_set({SIGCHLD});
  // A walk of /proc can miss a process that forks and exits meanwhile. waitpid cannot, so it has the last
  // word.
  for (std::optional<int> unwanted; reap(0, unwanted);) {
    for (const pid_t pid : os::descendants_of(::getpid())) {
      // Its group too, which catches forks in flight. Children leave our own group as their first act.
      if (const pid_t group = ::getpgid(pid); group > 1 && group != ::getpgrp()) ::kill(-group, SIGKILL);
      ::kill(pid, SIGKILL);
    }
    const timespec patience{.tv_nsec = 100'000'000};
    ::sigtimedwait(&child_ended, nullptr, &patience);
  }
}

Family::Census Family::measure(launch::Usage& usage, pid_t helper) const {
  Census census;
  launch::Usage sample = reaped_;
  std::vector<pid_t> waiting;
  for (add_children(waiting, ::getpid(), 1); !waiting.empty();) {
    const pid_t pid = waiting.back();
    waiting.pop_back();
    const auto status = os::process_status(pid);
    if (!status || pid == helper) continue;
    add_children(waiting, pid, status->threads);
    sample.set_user_cpu_ms(sample.user_cpu_ms() + status->user_cpu.count());
    sample.set_system_cpu_ms(sample.system_cpu_ms() + status->system_cpu.count());
    census.processes.push_back(pid);
    census.threads += status->threads;
    census.resident_kib += status->resident_kib;
  }
  sample.set_processes(static_cast<std::uint32_t>(census.processes.size()));
  sample.set_peak_threads(static_cast<std::uint32_t>(census.threads));
  raise_to(usage, sample);
  return census;
}

void Family::measure_io(launch::Usage& usage, const Census& census) const {
  std::int64_t read = reaped_.bytes_read(), written = reaped_.bytes_written();
  for (const pid_t pid : census.processes) {
    const std::string counts = read_proc(fmt::format("/proc/{}/io", pid));
    read += value_in(counts, "read_bytes:");
    written += value_in(counts, "write_bytes:");
  }
  usage.set_bytes_read(std::max(usage.bytes_read(), read));
  usage.set_bytes_written(std::max(usage.bytes_written(), written));
}

std::int64_t Family::measure_ended(launch::Usage& usage) const {
  raise_to(usage, reaped_);
  return reaped_.peak_memory_kib();
}

}  // namespace roost::keeper
