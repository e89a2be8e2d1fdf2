#include "worker/threads.h"

#include <sys/eventfd.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "os/error.h"
#include "os/file.h"

namespace roost::worker {

struct Threads::Shared {
  os::File finished{os::check(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")};
  std::mutex mutex;
  std::condition_variable called;
  std::deque<Call> calls;
  std::vector<Sequel> sequels;
  std::size_t threads = 0;
  std::size_t calling = 0;  // Threads that are inside a call.
  bool abandoned = false;

  void serve() {
    std::unique_lock lock{mutex};
    while (!abandoned && (!calls.empty() || threads - calling == 1)) {
      if (calls.empty()) {
        called.wait(lock);
        continue;
      }
      Call call = std::move(calls.front());
      calls.pop_front();
      ++calling;
      lock.unlock();
      Sequel sequel = call();
      lock.lock();
      --calling;
      sequels.push_back(std::move(sequel));
      if (sequels.size() == 1) ::eventfd_write(finished.fd(), 1);
    }
    --threads;
  }
};

Threads::Threads(std::size_t limit) : shared_{std::make_shared<Shared>()}, limit_{limit} {}

Threads::~Threads() {
  const std::scoped_lock lock{shared_->mutex};
  shared_->abandoned = true;
  shared_->called.notify_all();
}

void Threads::start(Call call) {
  ++unfinished_;
  {
    const std::scoped_lock lock{shared_->mutex};
    shared_->calls.push_back(std::move(call));
    if (shared_->calling + shared_->calls.size() > shared_->threads && shared_->threads < limit_) {
      std::thread{[shared = shared_] { shared->serve(); }}.detach();
      ++shared_->threads;
    }
  }
  shared_->called.notify_one();
}

int Threads::fd() const { return shared_->finished.fd(); }

void Threads::run_sequels() {
  std::vector<Sequel> sequels;
  {
    const std::scoped_lock lock{shared_->mutex};
    eventfd_t ignored = 0;
    ::eventfd_read(fd(), &ignored);
    sequels.swap(shared_->sequels);
  }
  unfinished_ -= sequels.size();
  for (const Sequel& sequel : sequels) sequel();
}

}  // namespace roost::worker
