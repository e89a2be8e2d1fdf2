// What glibc 2.17 lacks, for the programs of the tarball. They are compiled against this system's headers and
// linked against 2.17, so each newer symbol that they or a static library use is a link error until it is
// here.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr)
namespace {

struct ThreadDestructor {
  void (*destroy)(void*);
  void* object;
  ThreadDestructor* earlier;
};

/// Each thread's value is the latest of its destructors. Those of the main thread never run.
pthread_key_t destructors_key() {
  static const pthread_key_t key = [] {
    const auto run_all = [](void* latest) {
      for (auto* next = static_cast<ThreadDestructor*>(latest); next != nullptr;) {
        const ThreadDestructor destructor = *next;
        delete next;
        destructor.destroy(destructor.object);
        next = destructor.earlier;
      }
    };
    pthread_key_t made = 0;
    if (::pthread_key_create(&made, run_all) != 0) std::abort();
    return made;
  }();
  return key;
}

struct ObjectSearch {
  std::uintptr_t address;
  dl_find_object* result;
};

int describe_if_holder(dl_phdr_info* object, std::size_t /*size*/, void* wanted) {
  const auto [address, result] = *static_cast<ObjectSearch*>(wanted);
  bool holds = false;
  *result = {};
  for (const auto& segment : std::span{object->dlpi_phdr, object->dlpi_phnum}) {
    const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && address - start < segment.p_memsz) holds = true;
    if (segment.p_type == PT_GNU_EH_FRAME) result->dlfo_eh_frame = reinterpret_cast<void*>(start);
  }
  return holds ? 1 : 0;
}

}  // namespace

extern "C" {

/// "There may be threads" is always a safe answer.
char __libc_single_threaded = 0;

/// The unwinder asks this for the table of the code at an address, and reads nothing else of the answer.
int _dl_find_object(void* address, dl_find_object* result) noexcept {
  ObjectSearch search{reinterpret_cast<std::uintptr_t>(address), result};
  return ::dl_iterate_phdr(describe_if_holder, &search) != 0 ? 0 : -1;
}

int __cxa_thread_atexit_impl(void (*destroy)(void*), void* object, void* /*library*/) {
  auto* earlier = static_cast<ThreadDestructor*>(::pthread_getspecific(destructors_key()));
  return ::pthread_setspecific(destructors_key(), new ThreadDestructor{destroy, object, earlier});
}

/// Linux 3.10 lacks the system call too.
ssize_t getrandom(void* buffer, std::size_t size, unsigned flags) {
  const ssize_t got = ::syscall(SYS_getrandom, buffer, size, flags);
  if (got >= 0 || errno != ENOSYS) return got;
  const int device = ::open("/dev/urandom", O_RDONLY | O_CLOEXEC);
  if (device < 0) return -1;
  const ssize_t count = ::read(device, buffer, size);
  ::close(device);
  return count;
}

/// The size is 256 at most, and the kernel never cuts so short a read.
int getentropy(void* buffer, std::size_t size) { return getrandom(buffer, size, 0) < 0 ? -1 : 0; }

std::uint32_t arc4random() noexcept {
  std::uint32_t bits = 0;
  if (getentropy(&bits, sizeof bits) != 0) std::abort();
  return bits;
}

void arc4random_buf(void* buffer, std::size_t size) noexcept {
  for (unsigned char& byte : std::span{static_cast<unsigned char*>(buffer), size}) byte = arc4random();
}

// From 2.38 on the headers send these calls to forms that also read `0b101`, which nothing here relies on.
// The labels get past that renaming.
long old_strtol(const char* text, char** end, int base) asm("strtol");
unsigned long old_strtoul(const char* text, char** end, int base) asm("strtoul");
int old_vsscanf(const char* text, const char* format, std::va_list rest) asm("__isoc99_vsscanf");
int old_vfscanf(std::FILE* file, const char* format, std::va_list rest) asm("__isoc99_vfscanf");

long __isoc23_strtol(const char* text, char** end, int base) { return old_strtol(text, end, base); }
long long __isoc23_strtoll(const char* text, char** end, int base) { return old_strtol(text, end, base); }
unsigned long __isoc23_strtoul(const char* text, char** end, int base) {
  return old_strtoul(text, end, base);
}
unsigned long long __isoc23_strtoull(const char* text, char** end, int base) {
  return old_strtoul(text, end, base);
}

int __isoc23_sscanf(const char* text, const char* format, ...) {
  std::va_list rest;
  va_start(rest, format);
  const int count = old_vsscanf(text, format, rest);
  va_end(rest);
  return count;
}

int __isoc23_fscanf(std::FILE* file, const char* format, ...) {
  std::va_list rest;
  va_start(rest, format);
  const int count = old_vfscanf(file, format, rest);
  va_end(rest);
  return count;
}

/// On a 64-bit system this is only a new name.
int fcntl64(int descriptor, int command, ...) {
  std::va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  return ::fcntl(descriptor, command, argument);
}

/// std::condition_variable's timed waits. Its clock in 2.17 is the wall clock, so setting that back lengthens
/// one.
int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
  using namespace std::chrono;
  const auto span = [](const timespec& time) { return seconds{time.tv_sec} + nanoseconds{time.tv_nsec}; };
  timespec now{};
  ::clock_gettime(clock, &now);
  const nanoseconds end = system_clock::now().time_since_epoch() + (span(*deadline) - span(now));
  const timespec by_wall_clock{end / 1s, (end % 1s).count()};
  return ::pthread_cond_timedwait(condition, mutex, &by_wall_clock);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr)
