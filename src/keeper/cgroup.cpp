#include "keeper/cgroup.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <system_error>

#include <fmt/core.h>

#include "keeper/complain.h"
#include "keeper/device_filter.h"
#include "os/error.h"
#include "os/exists.h"
#include "os/file.h"
#include "text/strings.h"

namespace roost::keeper {
namespace {

constexpr std::uint32_t heaviest = 10'000;
constexpr std::uint32_t weight_per_cpu = 10;

bool is_cgroup_v2(const std::string& path) {
  constexpr long magic = 0x63677270;
  struct statfs status{};
  return ::statfs(path.c_str(), &status) == 0 && status.f_type == magic;
}

/// Moving a process takes a lock that can cost 20 ms, and this does not. It is declared here because the
/// headers of older systems lack it.
pid_t clone_into(int cgroup) {
  constexpr long clone3 = 435;
  constexpr std::uint64_t into_cgroup = 0x200000000;
  struct {
    std::uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls, set_tid,
        set_tid_size, cgroup;
  } arguments{.flags = into_cgroup, .exit_signal = SIGCHLD, .cgroup = static_cast<std::uint64_t>(cgroup)};
  return static_cast<pid_t>(::syscall(clone3, &arguments, sizeof arguments));
}

std::string amount_or_max(std::int64_t amount) { return amount > 0 ? std::to_string(amount) : "max"; }

std::int64_t kernel_setting(std::string_view name) {
  return text::to_number<std::int64_t>(text::trim(os::read_file(fmt::format("/proc/sys/kernel/{}", name))))
      .value();
}

}  // namespace

Cgroup Cgroup::child(std::string_view name) const {
  Cgroup made{fmt::format("{}/{}", path_, name)};
  if (::mkdir(made.path_.c_str(), 0755) != 0 && errno != EEXIST) os::throw_errno("mkdir", made.path_);
  // Whatever our umask: Java, Go and the like read their limits here.
  os::check(::chmod(made.path_.c_str(), 0755), "chmod", made.path_);
  return made;
}

bool Cgroup::has(std::string_view file) const { return os::exists(fmt::format("{}/{}", path_, file)); }

std::string Cgroup::read(std::string_view file) const {
  return os::read_file(fmt::format("{}/{}", path_, file));
}

void Cgroup::write(std::string_view file, std::string_view value) const {
  const std::string path = fmt::format("{}/{}", path_, file);
  os::write_all(os::File{path, O_WRONLY}.fd(), value, path);
}

pid_t Cgroup::fork_inside() const {
  const pid_t cloned = clone_into(os::File{path_, O_RDONLY | O_DIRECTORY}.fd());
  if (cloned >= 0 || (errno != ENOSYS && errno != E2BIG))
    return os::check(cloned, "start a process in", path_);
  const pid_t pid = os::check(::fork(), "fork");
  try {
    if (pid == 0) write("cgroup.procs", "0");
  } catch (const std::exception& error) {
    complain(error);
    std::abort();
  }
  return pid;
}

void Cgroup::kill() const {
  if (has("cgroup.kill")) return write("cgroup.kill", "1");
  if (!has("cgroup.procs")) return;
  const std::string pids = read("cgroup.procs");
  for (const std::string_view word : text::split(pids)) {
    if (const auto pid = text::to_number<pid_t>(word); pid > 0) ::kill(*pid, SIGKILL);
  }
}

bool Cgroup::remove() const { return ::rmdir(path_.c_str()) == 0 || errno != EBUSY; }

std::int64_t value_in(std::string_view lines, std::string_view key) {
  for (const std::string_view line : text::split(lines, "\n")) {
    if (line.starts_with(key) && line.substr(key.size()).starts_with(' '))
      return text::to_number<std::int64_t>(line.substr(key.size() + 1)).value_or(0);
  }
  return 0;
}

CgroupTree::CgroupTree(const std::string& name) {
  const std::string path = name.starts_with('/') ? name : fmt::format("/sys/fs/cgroup/{}", name);
  try {
    if (name.empty()) throw std::runtime_error{"no cgroup was delegated to this pool"};
    if (!is_cgroup_v2(path)) {
      throw std::runtime_error{is_cgroup_v2("/sys/fs/cgroup") ? fmt::format("'{}' is not a cgroup", path)
                                                              : "this machine does not use cgroup v2"};
    }
    set_up(Cgroup{path});
  } catch (const std::runtime_error& error) {
    supervisors_ = runs_ = std::nullopt;
    enforcement_.Clear();
    enforcement_.set_why_no_cgroup(error.what());
  }
}

void CgroupTree::set_up(const Cgroup& top) {
  // Only the root of the whole hierarchy lacks this file, and its processes are the machine's.
  if (!top.has("cgroup.type")) throw std::runtime_error{"the root cgroup is nobody's to delegate"};
  const Cgroup& supervisors = supervisors_.emplace(top.child("supervisors"));
  const Cgroup& runs = runs_.emplace(top.child("runs"));
  const std::string residents = top.read("cgroup.procs");
  for (const std::string_view pid : text::split(residents)) {
    try {
      supervisors.write("cgroup.procs", pid);
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::no_such_process) throw;
    }
  }

  const std::string offered = top.read("cgroup.controllers");
  for (const std::string_view controller : {"cpuset", "cpu", "memory", "pids"}) {
    if (std::ranges::count(text::split(offered), controller) == 0) continue;
    for (const Cgroup& each : {top, runs})
      each.write("cgroup.subtree_control", fmt::format("+{}", controller));
    enforcement_.add_controllers(std::string{controller});
  }
  enforcement_.set_cgroup(top.path());
  enforcement_.set_limits_swap(runs.has("memory.swap.max"));
  if (enforcement_.limits_swap()) runs.write("memory.swap.max", "0");
  if (controls("cpu")) supervisors.write("cpu.weight", std::to_string(heaviest));
  if (controls("pids"))
    runs.write("pids.max",
               std::to_string(std::min(kernel_setting("pid_max"), kernel_setting("threads-max")) / 2));

  // Without root, we may put a process in the subtree only if we are in it ourselves.
  const pid_t probe = supervisors.fork_inside();
  if (probe == 0) ::_exit(0);
  int status = 0;
  os::uninterrupted([&] { return ::waitpid(probe, &status, 0); });
  if (status != 0) throw std::runtime_error{fmt::format("no process can be moved to '{}'", top.path())};
  try_device_filter(runs);
}

void CgroupTree::try_device_filter(const Cgroup& runs) {
  const Cgroup trial = runs.child("trial");
  try {
    filter_devices(trial, {});
  } catch (const std::system_error& error) {
    enforcement_.set_why_no_device_filter(::geteuid() == 0 ? error.what() : "only root may filter devices");
  }
  trial.remove();
}

bool CgroupTree::controls(std::string_view controller) const {
  return std::ranges::count(enforcement_.controllers(), controller) > 0;
}

bool CgroupTree::is_intact() const { return !supervisors_ || supervisors_->has("cgroup.procs"); }

pid_t CgroupTree::fork_supervisor() const {
  return supervisors_ ? supervisors_->fork_inside() : os::check(::fork(), "fork");
}

std::optional<Cgroup> CgroupTree::place_of(std::uint64_t run) const {
  if (!runs_) return std::nullopt;
  return Cgroup{fmt::format("{}/run_{}", runs_->path(), run)};
}

std::optional<Cgroup> CgroupTree::confine(std::uint64_t run, const launch::Confinement& limits) const try {
  if (!runs_) return std::nullopt;
  Cgroup own = runs_->child(fmt::format("run_{}", run));
  if (controls("cpuset") && !limits.cpus().empty()) {
    std::string list;
    for (const std::uint32_t cpu : limits.cpus()) list += fmt::format("{},", cpu);
    own.write("cpuset.cpus", list);
  }
  if (controls("cpu"))
    own.write("cpu.weight", std::to_string(std::clamp(limits.weight() * weight_per_cpu, 1U, heaviest)));
  if (controls("pids")) own.write("pids.max", amount_or_max(limits.processes()));
  if (controls("memory")) {
    runs_->write("memory.max", amount_or_max(limits.all_runs_memory_kib() * 1024));
    own.write("memory.max", amount_or_max(limits.memory_kib() * 1024));
    own.write("memory.oom.group", "1");
  }
  if (enforcement_.limits_swap()) own.write("memory.swap.max", "0");
  if (limits.has_cards() && enforcement_.why_no_device_filter().empty()) filter_devices(own, limits.cards());
  return own;
} catch (const std::exception&) {
  if (const std::optional<Cgroup> unfinished = place_of(run)) unfinished->remove();
  throw;
}

}  // namespace roost::keeper
