#include "os/spawn.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <tuple>

#include "os/environment.h"
#include "os/error.h"
#include "os/file.h"
#include "os/guest.h"
#include "os/tree.h"
#include "text/strings.h"

namespace roost::os {
namespace {

void raise_limits() {
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit limit{};
    // These two change how a program is laid out and how it dies, and no daemon lacks room under them.
    if (resource == RLIMIT_STACK || resource == RLIMIT_CORE || ::getrlimit(resource, &limit) != 0) continue;
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(resource, &limit);
  }
}

/// Each of these may be refused, and then there is nothing more that we can do.
void reset_scheduling() {
  cpu_set_t every_cpu;
  std::memset(&every_cpu, 0xff, sizeof every_cpu);
  ::sched_setaffinity(0, sizeof every_cpu, &every_cpu);
  const sched_param ordinary{};
  ::sched_setscheduler(0, SCHED_OTHER, &ordinary);
  ::setpriority(PRIO_PROCESS, 0, 0);
  constexpr int ioprio_who_process = 1;
  ::syscall(SYS_ioprio_set, ioprio_who_process, 0, 0);
  ::personality(PER_LINUX);
  const File oom_score{::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC)};
  std::ignore = ::write(oom_score.fd(), "0", 1);
}

void reset_signals() {
  // By the bare system call, because glibc will not touch the two signals that it keeps for itself, and its
  // posix_spawn leaves those ignored. All zeros is SIG_DFL in the kernel's structure on every architecture.
  const std::uint64_t default_action[8] = {};
  for (int signal = 1; signal < NSIG; ++signal)
    ::syscall(SYS_rt_sigaction, signal, default_action, nullptr, NSIG / 8);
  unblock_signals();
}

}  // namespace

std::string sibling_program(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

void spawn_detached(const std::vector<std::string>& command, int input, int error) {
  check(::access(command.front().c_str(), X_OK), "run", command.front());
  const std::vector<char*> argv = exec_array(command);
  const File null{"/dev/null", O_RDWR};

  // The caller may have threads, so the children keep to async-signal-safe calls.
  const pid_t child = check(::fork(), "fork");
  if (child == 0) {
    ::setsid();
    if (const pid_t grandchild = ::fork(); grandchild != 0) ::_exit(grandchild < 0 ? errno : 0);
    ::dup2(error < 0 ? null.fd() : error, STDERR_FILENO);
    ::dup2(input < 0 ? null.fd() : input, STDIN_FILENO);
    ::dup2(null.fd(), STDOUT_FILENO);
    ::execv(argv.front(), argv.data());
    ::_exit(127);
  }
  int status = 0;
  uninterrupted([&] { return ::waitpid(child, &status, 0); });
  errno = WEXITSTATUS(status);
  if (errno != 0) throw_errno("fork");
}

void fill_standard_descriptors() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) check(::open("/dev/null", O_RDWR), "open", "/dev/null");
  }
}

void unblock_signals() {
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

void close_descriptors() {
  for (const std::string& name : list_folder("/proc/self/fd")) {
    if (const auto fd = text::to_number<int>(name); fd > STDERR_FILENO) ::close(*fd);
  }
}

void shed_inheritance() {
  close_descriptors();
  fill_standard_descriptors();
  reset_signals();
  check(::chdir("/"), "chdir", "/");
  ::umask(077);
  raise_limits();
  if (variable(guest_variable).empty()) reset_scheduling();
}

}  // namespace roost::os
