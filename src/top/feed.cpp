#include "top/feed.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include "os/error.h"
#include "os/file.h"
#include "top/palette.h"

namespace roost::top {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::seconds patience{3};

}  // namespace

Reading read_pool(overview::Viewer& viewer, const overview::SetQuery& query) {
  return {viewer.snapshot(), query, viewer.sets(query)};
}

struct Feed::Shared {
  void read_until_stopped(Home home, std::chrono::seconds interval);

  os::File news{os::check(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")};
  std::mutex mutex;
  std::condition_variable wakener;

  overview::SetQuery query;
  bool wants_fresh = false, is_stopped = false;
  /// While a call is out.
  std::optional<Clock::time_point> asked_at;
  std::optional<Reading> reading;
  std::string failure;
};

void Feed::Shared::read_until_stopped(Home home, std::chrono::seconds interval) {
  overview::Viewer viewer{std::move(home)};
  std::unique_lock lock{mutex};
  while (!is_stopped) {
    const overview::SetQuery asked = query;
    if (std::exchange(wants_fresh, false)) viewer.forget_answers();
    asked_at = Clock::now();
    lock.unlock();
    try {
      Reading fresh = read_pool(viewer, asked);
      lock.lock();
      reading = std::move(fresh);
      failure.clear();
    } catch (const std::exception& error) {
      lock.lock();
      const std::string_view message = error.what();
      failure = message.substr(0, message.find('\n'));
    }
    asked_at.reset();
    ::eventfd_write(news.fd(), 1);
    wakener.wait_for(lock, interval, [&] { return is_stopped || wants_fresh || query != asked; });
  }
}

Feed::Feed(Home home, overview::SetQuery query, std::chrono::seconds interval)
    : shared_{std::make_shared<Shared>()} {
  shared_->query = std::move(query);
  // The thread inherits the mask. Its own faults must still reach the handler that restores the terminal.
  sigset_t blocked, before;
  ::sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) ::sigdelset(&blocked, fault);
  ::pthread_sigmask(SIG_SETMASK, &blocked, &before);
  std::thread{&Shared::read_until_stopped, shared_, std::move(home), interval}.detach();
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

Feed::~Feed() {
  const std::scoped_lock lock{shared_->mutex};
  shared_->is_stopped = true;
  shared_->wakener.notify_one();
}

void Feed::ask(const overview::SetQuery& query) {
  const std::scoped_lock lock{shared_->mutex};
  if (std::exchange(shared_->query, query) != query) shared_->wakener.notify_one();
}

void Feed::refresh() {
  const std::scoped_lock lock{shared_->mutex};
  shared_->wants_fresh = true;
  shared_->wakener.notify_one();
}

int Feed::descriptor() const { return shared_->news.fd(); }

std::optional<Reading> Feed::take() {
  eventfd_t count = 0;
  ::eventfd_read(descriptor(), &count);
  const std::scoped_lock lock{shared_->mutex};
  return std::exchange(shared_->reading, std::nullopt);
}

std::string Feed::trouble() const {
  const std::scoped_lock lock{shared_->mutex};
  const Clock::duration waited = shared_->asked_at ? Clock::now() - *shared_->asked_at : Clock::duration{};
  if (waited < patience) return shared_->failure;
  return fmt::format("the pool has not answered for {}", span_text(std::chrono::floor<Duration>(waited)));
}

bool Feed::has_failed() const {
  const std::scoped_lock lock{shared_->mutex};
  return !shared_->failure.empty();
}

}  // namespace roost::top
