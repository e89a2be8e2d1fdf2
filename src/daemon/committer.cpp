#include "daemon/committer.h"

#include <array>

namespace roost::daemon {
namespace {

void look_up(store::Store& store, const controller::Lookup& lookup, Batch& batch) {
  const protocol::Request& request = lookup.request;
  protocol::Reply reply;
  try {
    if (request.has_act()) {
      constexpr std::array finished{protocol::SUCCEEDED, protocol::FAILED, protocol::CANCELLED};
      return batch.recalls.push_back(
          {lookup.caller, request.act(), store.recall(request.act().selection(), finished)});
    }
    if (request.has_list_sets()) *reply.mutable_sets() = store.list_sets(request.list_sets());
    if (request.has_get_submissions())
      *reply.mutable_stored_sets() = store.get_submissions(request.get_submissions());
    if (request.has_list_jobs()) *reply.mutable_jobs() = store.list_history(request.list_jobs());
  } catch (const std::exception& error) {
    reply.set_error(error.what());
  }
  batch.effects.answers.push_back({lookup.caller, std::move(reply)});
}

void write_and_read(store::Store& store, Batch& batch) {
  try {
    store.commit(batch.effects.changes);
    if (batch.wants_outbox) batch.outbox = store.outbox();
    batch.outcomes = store.outcomes(batch.effects.outcomes_wanted);
  } catch (const std::exception& error) {
    batch.failure = error.what();
    return;
  }
  for (const controller::Lookup& lookup : batch.effects.lookups) look_up(store, lookup, batch);
}

}  // namespace

Committer::Committer(Loop& loop, store::Store& store, std::function<void(Batch&)> on_done)
    : loop_{loop}, store_{store}, on_done_{std::move(on_done)}, thread_{[this] { serve(); }} {}

Committer::~Committer() {
  {
    const std::lock_guard lock{mutex_};
    is_closing_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Committer::commit(Batch batch) {
  const bool needs_store = batch.effects.changes.size() != 0 || !batch.effects.lookups.empty() ||
                           !batch.effects.outcomes_wanted.empty() || batch.wants_outbox;
  if (!needs_store) return on_done_(batch);
  is_busy_ = true;
  {
    const std::lock_guard lock{mutex_};
    next_ = std::make_shared<Batch>(std::move(batch));
  }
  wake_.notify_one();
}

void Committer::serve() {
  while (true) {
    std::unique_lock lock{mutex_};
    wake_.wait(lock, [this] { return next_ || is_closing_; });
    if (!next_) return;
    std::shared_ptr<Batch> batch = std::exchange(next_, nullptr);
    lock.unlock();

    write_and_read(store_, *batch);
    loop_.post([this, batch = std::move(batch)] {
      is_busy_ = false;
      on_done_(*batch);
    });
  }
}

}  // namespace roost::daemon
