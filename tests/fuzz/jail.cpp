#include "jail.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdlib>

#include <fmt/core.h>

#include "os/error.h"
#include "os/file.h"
#include "os/shared_install.h"
#include "os/spawn.h"
#include "os/tree.h"
#include "target.h"

namespace roost::fuzz {
namespace {

namespace fs = std::filesystem;

#ifdef __aarch64__
constexpr std::uint32_t architecture = AUDIT_ARCH_AARCH64;
#else
constexpr std::uint32_t architecture = AUDIT_ARCH_X86_64;
#endif

void enter_namespaces() {
  const std::string user = fmt::format("1000 {} 1", ::geteuid()),
                    group = fmt::format("1000 {} 1", ::getegid());
  os::check(::unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS),
            "make the namespaces of the jail");
  os::write_file("/proc/self/setgroups", "deny");
  os::write_file("/proc/self/uid_map", user);
  os::write_file("/proc/self/gid_map", group);
  os::check(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make the mounts private");
  os::check(::sethostname("head", 4), "sethostname");
}

void furnish(const std::string& root) {
  os::check(::mount("jail", root.c_str(), "tmpfs", MS_NOEXEC | MS_NOSUID, "size=256m,nr_inodes=200k"),
            "mount", root);
  for (const char* folder :
       {"/bin", "/dev", "/etc", work_folder, pool_folder, sockets_folder, fuzzers_folder})
    fs::create_directory(root + folder);
  // The checks of a submit look for these, and nothing can run them.
  for (const char* program : {"/bin/sh", "/bin/bash", "/bin/true", "/bin/echo", "/bin/sleep"})
    os::write_file(root + program, "#!/bin/sh\n", 0555);
  os::write_file(root + "/etc/passwd",
                 "ada:x:1000:1000::/work:/bin/sh\nben:x:1001:1001::/:/bin/sh\n"
                 "root:x:0:0::/:/bin/sh\nroost:x:999:999::/:/bin/sh\n",
                 0444);
  os::write_file(root + "/etc/group", "ada:x:1000:\nben:x:1001:\nroost-admin:x:998:ada\n", 0444);
  os::write_file(root + "/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n", 0444);
  fs::create_symlink("/work/login.defs", root + "/etc/login.defs");
  // The system pool has the same folders under its own names.
  namespace shared = os::shared_install;
  for (const auto& [name, folder] : {std::pair{"/etc/roost", pool_folder},
                                     {shared::home, pool_folder},
                                     {shared::daemon_folder, sockets_folder},
                                     {shared::keeper_folder, sockets_folder},
                                     {shared::runs, "/work/runs"}}) {
    fs::create_directories(fs::path{root + name}.parent_path());
    fs::create_symlink(folder, root + name);
  }
  // os/socket.cpp reaches a socket through a descriptor of its folder, and only the pool has one.
  fs::create_directories(root + "/proc/self/fd");
  for (int fd = 0; fd < 256; ++fd)
    fs::create_symlink(sockets_folder, fmt::format("{}/proc/self/fd/{}", root, fd));
  fs::create_symlink("/bin/roost", root + "/proc/self/exe");
  fs::create_directories(root + "/proc/sys/kernel/random");
  os::write_file(root + "/proc/sys/kernel/random/boot_id", "boot\n", 0444);
  os::write_file(root + "/dev/urandom", std::string(256, 'r'), 0444);
  os::write_file(root + "/dev/null", "");
  os::check(::mount("/dev/null", (root + "/dev/null").c_str(), nullptr, MS_BIND, nullptr), "mount /dev/null");
  for (const char* folder : {"/bin", "/dev", "/etc", "/run", "/var", "/var/lib", ""})
    ::chmod((root + folder).c_str(), 0555);
}

void forbid_processes() {
  std::vector<sock_filter> rules{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
                                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, architecture, 1, 0),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                 BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  const auto refuse = [&](std::uint32_t call, std::uint32_t error) {
    rules.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    rules.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error));
  };
  for (const std::uint32_t call : {SYS_execve, SYS_execveat, SYS_kill, SYS_tkill, SYS_rt_sigqueueinfo,
                                   SYS_rt_tgsigqueueinfo, SYS_pidfd_open, SYS_ptrace, SYS_sync})
    refuse(call, EPERM);
#ifdef SYS_fork
  refuse(SYS_fork, EPERM);
  refuse(SYS_vfork, EPERM);
#endif
  // A filter cannot read its flags. glibc then makes its threads with clone().
  refuse(SYS_clone3, ENOSYS);
  rules.insert(rules.end(), {BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3),
                             BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
                             BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, CLONE_THREAD, 1, 0),
                             BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                             BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)});
  const sock_fprog filter{static_cast<unsigned short>(rules.size()), rules.data()};
  os::check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
  os::check(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), "filter the system calls");
}

void lock_in(const std::string& root) {
  os::check(::prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
  os::check(::chroot(root.c_str()), "chroot", root);
  os::check(::chdir(work_folder), "enter", work_folder);
  os::check(::dup2(os::File{"/dev/null", O_RDONLY}.fd(), STDIN_FILENO), "dup2");
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> none{};
  os::check(::syscall(SYS_capset, &header, none.data()), "drop the capabilities");
  forbid_processes();

  ::clearenv();
  for (const auto& [name, value] : {std::pair{"HOME", work_folder},
                                    {"ROOST_HOME", pool_folder},
                                    {"PATH", "/bin"},
                                    {"USER", "ada"},
                                    {"HWLOC_SYNTHETIC", "core:4 pu:2"},
                                    {"TZ", "CET-1CEST,M3.5.0,M10.5.0/3"}})
    ::setenv(name, value, 1);
  std::signal(SIGPIPE, SIG_IGN);
}

void check_the_bars() {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(1);
  expect(child < 0, "the jail lets a process start");
  expect(::kill(::getppid(), 0) < 0 && ::sigqueue(::getppid(), 0, {}) < 0, "the jail lets a signal out");
  expect(!fs::exists("/proc/self/root") && !fs::exists("/../usr"), "the jail shows real files");
}

}  // namespace

void enter_jail(const std::function<void(const fs::path&)>& bring_in,
                const std::function<void(const fs::path&)>& take_out) {
  // Any folder will do, since only we see what is mounted there.
  const std::string root = "/sys";
  enter_namespaces();
  ::umask(022);
  furnish(root);
  bring_in(root + fuzzers_folder);

  const pid_t child = os::check(::fork(), "fork");
  if (child == 0) {
    lock_in(root);
    return check_the_bars();
  }
  // Ctrl-C ends the child, and what it has found is still wanted.
  std::signal(SIGINT, SIG_IGN);
  int status = 0;
  os::check(os::uninterrupted([&] { return ::waitpid(child, &status, 0); }), "waitpid");
  take_out(root + fuzzers_folder);
  ::_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

void tidy_up() {
  ::umask(022);
  os::unblock_signals();
  ::chmod(work_folder, 0755);
  for (const std::string& name : os::list_folder(work_folder))
    os::remove_tree(fmt::format("{}/{}", work_folder, name));
  os::check(::chdir(work_folder), "enter", work_folder);
}

}  // namespace roost::fuzz
