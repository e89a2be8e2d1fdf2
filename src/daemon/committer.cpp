#include "daemon/committer.h"

#include <utility>

namespace roost::daemon {

Committer::Committer(Loop& loop, store::Store& store, std::string host, std::function<void(Batch&)> on_done)
    : loop_{loop}, store_{store}, host_{std::move(host)}, on_done_{std::move(on_done)}, thread_{[this] {
        serve();
      }} {}

Committer::~Committer() {
  {
    const std::lock_guard lock{mutex_};
    is_closing_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Committer::commit(Batch batch, const Callback& meanwhile) {
  if (!needs_store(batch)) {
    meanwhile();
    return on_done_(batch);
  }
  is_busy_ = true;
  {
    const std::lock_guard lock{mutex_};
    next_ = std::make_shared<Batch>(std::move(batch));
  }
  wake_.notify_one();
  meanwhile();
}

void Committer::serve() {
  while (true) {
    std::unique_lock lock{mutex_};
    wake_.wait(lock, [this] { return next_ || is_closing_; });
    if (!next_) return;
    std::shared_ptr<Batch> batch = std::exchange(next_, nullptr);
    lock.unlock();

    write_and_read(store_, host_, *batch);
    loop_.post([this, batch = std::move(batch)] {
      is_busy_ = false;
      on_done_(*batch);
    });
  }
}

}  // namespace roost::daemon
