#include "keeper/warden.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "os/error.h"
#include "os/memory.h"
#include "os/tree.h"
#include "text/strings.h"

namespace roost::keeper {
namespace {

using namespace std::chrono_literals;
using launch::RunState;

/// What lets people who are logged in outweigh jobs when no cgroup does.
constexpr int niceness_among_people = 10;

/// The kernel counts CPU time in ticks of 10 ms.
constexpr auto shortest_for_rates = 100ms;

// When the kernel must kill, it takes a job that stated no request and has more than its share, then one that
// stated none, then one that is within its own, and only then people's processes.
constexpr std::string_view first_to_go = "1000", next_to_go = "900", last_to_go = "100";

void set_oom_score(const char* path, std::string_view score) noexcept {
  const os::File file{::open(path, O_WRONLY | O_CLOEXEC)};
  std::ignore = ::write(file.fd(), score.data(), score.size());
}

void raise_peak(launch::Usage& usage, std::int64_t kib) {
  usage.set_peak_memory_kib(std::max(usage.peak_memory_kib(), kib));
}

}  // namespace

Warden::Warden(const launch::Launch& launch, const Host& host, const std::optional<Owner>& owner)
    : launch_{launch},
      limits_{launch.confinement()},
      host_{host},
      owner_{owner},
      cgroup_{host.cgroups.confine(launch.run(), limits_)},
      memory_{limits_.has_learned_memory()} {
  if (limits_.cpus().empty() || std::ranges::max(limits_.cpus()) >= CPU_SETSIZE) return;
  cpu_set_t& cpus = cpus_.emplace();
  for (const std::uint32_t cpu : limits_.cpus()) CPU_SET(cpu, &cpus);
}

Warden::~Warden() {
  if (cgroup_) cgroup_->remove();
}

pid_t Warden::fork() const { return cgroup_ ? cgroup_->fork_inside() : os::check(::fork(), "fork"); }

void Warden::enter() const noexcept {
  // With a cpuset too: some kernels leave a process that starts in one with its parent's mask.
  if (cpus_) ::sched_setaffinity(0, sizeof *cpus_, &*cpus_);
  if (!can_share_memory())
    set_oom_score("/proc/self/oom_score_adj", limits_.memory_kib() == 0 ? next_to_go : last_to_go);
  if (owner_ && host_.cgroups.enforcement().controllers().empty())
    ::setpriority(PRIO_PROCESS, 0, niceness_among_people);
  if (owner_) become(*owner_);
  // If the keeper dies along with us, nobody is left to mind the lease. A change of user would undo this.
  if (launch_.limits().lease_ms() > 0) ::prctl(PR_SET_PDEATHSIG, SIGKILL);
}

std::chrono::milliseconds Warden::patience() const {
  const bool awaits_disk = limits_.disk_kib() > 0 && !disk_.can_wait(6s);
  return polls("memory") || polls("cpuset") || limits_.has_learned_memory() || awaits_disk ? 1s : 5s;
}

Warden::Overrun Warden::inspect(const Family& family, launch::Usage& usage, bool is_thorough) {
  const bool needs_census = is_thorough || polls("memory") || polls("cpuset") || polls("pids");
  const Overrun overrun = needs_census ? inspect_processes(family, usage, is_thorough) : RunState::NONE;
  if (cgroup_ && needs_census) read_cgroup_cpu(usage);
  if (!polls("memory")) read_cgroup_memory(usage);
  if (is_thorough) note_rates(usage);
  if (overrun != RunState::NONE) return overrun;
  if (limits_.disk_kib() == 0 || launch_.folders().empty()) return RunState::NONE;
  usage.set_disk_kib(
      std::max(usage.disk_kib(), disk_.read(launch_.folders(0), owner_, limits_.disk_kib()).value_or(0)));
  return usage.disk_kib() > limits_.disk_kib() ? RunState::DISK_LIMIT : RunState::NONE;
}

Warden::Overrun Warden::inspect_processes(const Family& family, launch::Usage& usage, bool is_thorough) {
  const Family::Census* known = is_thorough ? nullptr : censuses_.glance();
  const Family::Census& census =
      known != nullptr ? *known : censuses_.remember(family.measure(usage, helper()));
  if (is_thorough) family.measure_io(usage, census);
  if (polls("cpuset")) pin_again(census, is_thorough);
  if (is_past_its_share(census) && (!std::exchange(has_passed_its_share_, true) || known == nullptr)) {
    for (const pid_t pid : census.processes)
      set_oom_score(fmt::format("/proc/{}/oom_score_adj", pid).c_str(), first_to_go);
  }
  if (const Overrun overrun = polls("memory") ? poll_memory(census, usage) : RunState::NONE) return overrun;
  const bool has_too_many = polls("pids") && limits_.processes() > 0 && census.threads > limits_.processes();
  return has_too_many ? RunState::PROCESS_LIMIT : RunState::NONE;
}

bool Warden::is_past_its_share(const Family::Census& census) const {
  return limits_.memory_kib() == 0 && limits_.fair_memory_kib() > 0 &&
         census.resident_kib > limits_.fair_memory_kib();
}

Warden::Overrun Warden::poll_memory(const Family::Census& census, launch::Usage& usage) {
  const std::int64_t limit =
      is_past_its_share(census) && os::memory_is_short() ? limits_.fair_memory_kib() : limits_.memory_kib();
  const std::int64_t own =
      memory_.read(census.processes, census.resident_kib, usage.peak_memory_kib(), limit).value_or(0);
  raise_peak(usage, own);
  usage.mutable_present()->set_memory_kib(
      std::min(memory_.likely_kib(census.resident_kib), usage.peak_memory_kib()));
  if (limit == 0 || own <= limit) return RunState::NONE;
  return limits_.memory_kib() > 0 ? RunState::MEMORY_LIMIT : RunState::MACHINE_OUT_OF_MEMORY;
}

/// An affinity mask is only a start: Open MPI, for one, sets its own.
void Warden::pin_again(const Family::Census& census, bool is_thorough) const {
  if (!cpus_) return;
  const cpu_set_t& own = *cpus_;
  const auto has_strayed = [&](pid_t thread) {
    cpu_set_t present, allowed;
    if (::sched_getaffinity(thread, sizeof present, &present) != 0) return false;
    CPU_AND(&allowed, &present, &own);
    return !CPU_EQUAL(&allowed, &present);
  };
  const bool looks_at_threads = is_thorough && census.threads > std::ssize(census.processes);
  for (const pid_t pid : census.processes) {
    if (!looks_at_threads && !has_strayed(pid)) continue;
    for (const std::string& name : os::list_folder(fmt::format("/proc/{}/task", pid))) {
      const pid_t thread = text::to_number<pid_t>(name).value_or(pid);
      if (has_strayed(thread)) ::sched_setaffinity(thread, sizeof own, &own);
    }
  }
}

void Warden::read_cgroup_cpu(launch::Usage& usage) const {
  const std::string cpu = cgroup_.value().read("cpu.stat");
  usage.set_user_cpu_ms(value_in(cpu, "user_usec") / 1000);
  usage.set_system_cpu_ms(value_in(cpu, "system_usec") / 1000);
}

void Warden::note_rates(launch::Usage& usage) {
  const auto now = std::chrono::steady_clock::now();
  if (now - rated_at_ < shortest_for_rates) return;
  const std::chrono::duration<double> time = now - std::exchange(rated_at_, now);
  const auto per_second = [&](std::int64_t count, std::int64_t& before) {
    return std::llround(static_cast<double>(std::max(count - std::exchange(before, count), {})) /
                        time.count());
  };
  launch::Present& present = *usage.mutable_present();
  const auto cpu_ms = per_second(usage.user_cpu_ms() + usage.system_cpu_ms(), rated_cpu_ms_);
  present.set_cores(static_cast<double>(cpu_ms) / 1000);
  present.set_read_per_second(per_second(usage.bytes_read(), rated_read_));
  present.set_written_per_second(per_second(usage.bytes_written(), rated_written_));
}

std::int64_t Warden::read_cgroup_memory(launch::Usage& usage) const {
  const std::string memory = cgroup_.value().read("memory.stat");
  const std::int64_t own = (value_in(memory, "anon") + value_in(memory, "shmem")) / 1024;
  raise_peak(usage, own);
  usage.mutable_present()->set_memory_kib(own);
  return (value_in(memory, "file") - value_in(memory, "shmem")) / 1024;
}

Warden::Overrun Warden::conclude(const Family& family, launch::Usage& usage) const {
  // The largest process catches a spike between two inspections, but its figure takes in mapped files.
  std::int64_t spike_kib = family.measure_ended(usage) - memory_.most_cached_kib();
  if (cgroup_) read_cgroup_cpu(usage);
  if (!cgroup_ || polls("memory")) {
    raise_peak(usage, spike_kib);
    return RunState::NONE;
  }
  const std::int64_t cache_kib = read_cgroup_memory(usage);
  if (cgroup_->has("memory.peak")) {
    const std::int64_t peak =
        text::to_number<std::int64_t>(text::trim(cgroup_->read("memory.peak"))).value_or(0);
    spike_kib = std::min(spike_kib, peak / 1024 - cache_kib);
  }
  raise_peak(usage, spike_kib);

  const std::string events = cgroup_->read("memory.events");
  if (value_in(events, "oom_kill") == 0) return RunState::NONE;
  // `oom` counts only what this cgroup's own limit caused.
  if (value_in(events, "oom") == 0) return RunState::MACHINE_OUT_OF_MEMORY;
  raise_peak(usage, limits_.memory_kib());
  return RunState::MEMORY_LIMIT;
}

bool Warden::freeze(bool is_frozen) const {
  if (!cgroup_ || !cgroup_->has("cgroup.freeze")) return false;
  cgroup_->write("cgroup.freeze", is_frozen ? "1" : "0");
  return true;
}

void Warden::kill() const {
  if (cgroup_) cgroup_->kill();
}

}  // namespace roost::keeper
