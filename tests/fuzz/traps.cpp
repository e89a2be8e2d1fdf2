// The linker sends some calls of roost's here: see --wrap in CMakeLists.txt.
#include <poll.h>

#include <ctime>

#include "target.h"

namespace roost::fuzz {
namespace {

thread_local bool may_wait = true;

void refuse_to_wait() {
  if (!may_wait) throw std::runtime_error{"the fuzzer does not wait"};
}

}  // namespace

NoWaiting::NoWaiting() { may_wait = false; }
NoWaiting::~NoWaiting() { may_wait = true; }

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

int __real_nanosleep(const timespec* time, timespec* left);
int __wrap_nanosleep(const timespec* time, timespec* left) {
  refuse_to_wait();
  return __real_nanosleep(time, left);
}

int __real_poll(pollfd* files, nfds_t count, int timeout_ms);
int __wrap_poll(pollfd* files, nfds_t count, int timeout_ms) {
  if (timeout_ms != 0) refuse_to_wait();
  return __real_poll(files, count, timeout_ms);
}

// A handler that catches std::exception would pass off a failed at() or substr() as a refusal.
void __wrap__ZSt19__throw_logic_errorPKc(const char* what) { fail(what); }
void __wrap__ZSt20__throw_length_errorPKc(const char* what) { fail(what); }
void __wrap__ZSt20__throw_out_of_rangePKc(const char* what) { fail(what); }
void __wrap__ZSt24__throw_out_of_range_fmtPKcz(const char* what, ...) { fail(what); }
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace roost::fuzz
