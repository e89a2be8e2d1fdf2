// gRPC's timers wait through Abseil, which gives the kernel its deadlines by the calendar. A clock that is
// set back would stop them for as long, and with it the keepalives. So the linker sends Abseil's calls of
// syscall(2) here (see cmake/Dependencies.cmake), and those waits become lengths of time.
#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdarg>
#include <ctime>

// NOLINTBEGIN(bugprone-reserved-identifier,performance-no-int-to-ptr)
extern "C" long __real_syscall(long number, ...);

extern "C" long __wrap_syscall(long number, ...) {
  using namespace std::chrono;
  std::array<long, 6> arguments{};
  std::va_list list;
  va_start(list, number);
  for (long& argument : arguments) argument = va_arg(list, long);
  va_end(list);

  const auto [word, operation, value, time, fifth, sixth] = arguments;
  constexpr int wait_until = FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME;
  if (number != SYS_futex || static_cast<int>(operation) != wait_until || time == 0)
    return __real_syscall(number, word, operation, value, time, fifth, sixth);

  const auto* deadline = reinterpret_cast<const timespec*>(time);
  const nanoseconds end = seconds{deadline->tv_sec} + nanoseconds{deadline->tv_nsec};
  const nanoseconds left = std::max(end - system_clock::now().time_since_epoch(), 0ns);
  const timespec length{left / 1s, (left % 1s).count()};
  return __real_syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &length);
}
// NOLINTEND(bugprone-reserved-identifier,performance-no-int-to-ptr)
