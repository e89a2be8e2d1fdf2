// The linker sends some calls of roost's here: see --wrap in CMakeLists.txt.
#include "traps.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <optional>

#include "target.h"

namespace roost::fuzz {
namespace {

/// Linux gives out none from here on.
constexpr pid_t first_impossible_pid = 1 << 22;

thread_local bool may_wait = true;
thread_local std::function<bool()> idle_step;
/// 0 unless forks are pretended.
thread_local pid_t last_pretended_pid = 0;
thread_local PretendedPrograms::Play play_program;
thread_local std::function<os::File()> play_server;
thread_local std::optional<uid_t> pretended_peer;
thread_local bool is_root = false;
thread_local std::chrono::seconds skipped{};

[[noreturn]] void refuse_to_wait() { throw std::runtime_error{"the fuzzer does not wait"}; }

}  // namespace

NoWaiting::NoWaiting() { may_wait = false; }
NoWaiting::~NoWaiting() { may_wait = true; }

WhenIdle::WhenIdle(std::function<bool()> step) { idle_step = std::move(step); }
WhenIdle::~WhenIdle() { idle_step = nullptr; }

PretendedForks::PretendedForks() { last_pretended_pid = first_impossible_pid; }
PretendedForks::~PretendedForks() { last_pretended_pid = 0; }

PretendedPrograms::PretendedPrograms(Play play) { play_program = std::move(play); }
PretendedPrograms::~PretendedPrograms() { play_program = nullptr; }

PretendedServer::PretendedServer(std::function<os::File()> connect) { play_server = std::move(connect); }
PretendedServer::~PretendedServer() { play_server = nullptr; }

PretendedPeer::PretendedPeer(uid_t user) { pretended_peer = user; }
PretendedPeer::~PretendedPeer() { pretended_peer.reset(); }

PretendedRoot::PretendedRoot() { is_root = true; }
PretendedRoot::~PretendedRoot() { is_root = false; }

PretendedTime::~PretendedTime() { skipped = {}; }
void PretendedTime::skip(std::chrono::seconds time) {
  skipped = std::min(skipped + time, std::chrono::seconds{20});
}

// These return classes, and so cannot be extern "C".
os::File real_connect_to(const std::string& path) asm(
    "__real__ZN5roost2os10connect_toERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE");
os::File connect_to(const std::string& path) asm(
    "__wrap__ZN5roost2os10connect_toERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE");
os::File connect_to(const std::string& path) { return play_server ? play_server() : real_connect_to(path); }

using Steady = std::chrono::steady_clock::time_point;
Steady real_steady_now() asm("__real__ZNSt6chrono3_V212steady_clock3nowEv");
Steady steady_now() asm("__wrap__ZNSt6chrono3_V212steady_clock3nowEv");
Steady steady_now() { return real_steady_now() + skipped; }

using Wall = std::chrono::system_clock::time_point;
Wall real_wall_now() asm("__real__ZNSt6chrono3_V212system_clock3nowEv");
Wall wall_now() asm("__wrap__ZNSt6chrono3_V212system_clock3nowEv");
Wall wall_now() { return real_wall_now() + skipped; }

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

int __real_nanosleep(const timespec* time, timespec* left);
int __wrap_nanosleep(const timespec* time, timespec* left) {
  if (!may_wait || idle_step) refuse_to_wait();
  return __real_nanosleep(time, left);
}

int __real_poll(pollfd* files, nfds_t count, int timeout_ms);
int __wrap_poll(pollfd* files, nfds_t count, int timeout_ms) {
  if (timeout_ms != 0 && !may_wait) refuse_to_wait();
  while (timeout_ms != 0 && idle_step && __real_poll(files, count, 0) == 0 && idle_step()) continue;
  return __real_poll(files, count, timeout_ms);
}

/// It returns after each step, which may have posted work to the loop.
int __real_epoll_wait(int set, epoll_event* events, int most, int timeout_ms);
int __wrap_epoll_wait(int set, epoll_event* events, int most, int timeout_ms) {
  if (timeout_ms != 0 && idle_step) {
    if (const int ready = __real_epoll_wait(set, events, most, 0); ready != 0 || idle_step()) return ready;
  }
  return __real_epoll_wait(set, events, most, timeout_ms);
}

/// The jail's mount lets nothing be run, which would have each submit refused for its program.
int __real_access(const char* path, int mode);
int __wrap_access(const char* path, int mode) {
  struct stat status{};
  const bool is_program =
      ::stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR) != 0;
  return __real_access(path, is_program ? mode & ~X_OK : mode);
}

uid_t __real__ZN5roost2os9peer_userEi(int socket);
uid_t __wrap__ZN5roost2os9peer_userEi(int socket) {
  return pretended_peer ? *pretended_peer : __real__ZN5roost2os9peer_userEi(socket);
}

uid_t __real_geteuid();
uid_t __wrap_geteuid() { return is_root ? 0 : __real_geteuid(); }

int __real_chown(const char* path, uid_t user, gid_t group);
int __wrap_chown(const char* path, uid_t user, gid_t group) {
  return is_root ? 0 : __real_chown(path, user, group);
}

pid_t __real_fork();
pid_t __wrap_fork() { return last_pretended_pid != 0 ? ++last_pretended_pid : __real_fork(); }

void __wrap__ZN5roost2os14spawn_detachedERKSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS7_EEii(
    const std::vector<std::string>& command, int input, int /*error*/) {
  if (!play_program) throw std::system_error{EPERM, std::generic_category(), "fork"};
  play_program(command, os::File{::fcntl(input, F_DUPFD_CLOEXEC, 0)});
}

// A handler that catches std::exception would pass off a failed at() or substr() as a refusal.
void __wrap__ZSt19__throw_logic_errorPKc(const char* what) { fail(what); }
void __wrap__ZSt20__throw_length_errorPKc(const char* what) { fail(what); }
void __wrap__ZSt20__throw_out_of_rangePKc(const char* what) { fail(what); }
void __wrap__ZSt24__throw_out_of_range_fmtPKcz(const char* what, ...) { fail(what); }
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace roost::fuzz
