#include "worker/backlog.h"

namespace roost::worker {

Backlog::Backlog(std::span<const Entry> entries) {
  for (const Entry& entry : entries) {
    for (const protocol::Event& event : entry->events()) {
      if (event.kind_case() != protocol::Event::KIND_NOT_SET && event.count() > 0) events_.push_back(&event);
    }
  }
  move_to(0, 0);
}

void Backlog::pop() {
  if (job_ + 1 < events_[event_]->count()) {
    move_to(event_, job_ + 1);
  } else {
    move_to(event_ + 1, 0);
  }
}

bool Backlog::starts_with(const eventlog::Record& record) const {
  return front_.size() == record.text.size() + eventlog::record_end.size() &&
         eventlog::begins_with(front_, record.text);
}

bool Backlog::skip_to(const eventlog::Record& record) {
  const std::size_t old_event = event_;
  const std::uint32_t old_job = job_;
  for (std::size_t i = old_event; i < events_.size(); ++i) {
    const protocol::Event& event = *events_[i];
    const std::uint32_t job = record.job.proc - event.first();
    if (record.job.set != event.set() || job >= event.count()) continue;
    move_to(i, job);
    if (starts_with(record)) return true;
  }
  move_to(old_event, old_job);
  return false;
}

void Backlog::move_to(std::size_t event, std::uint32_t job) {
  if (event != event_) text_.reset();
  event_ = event;
  job_ = job;
  front_.clear();
  if (empty()) return;
  if (!text_) text_.emplace(*events_[event_]);
  text_->append_to(front_, events_[event_]->first() + job_);
}

}  // namespace roost::worker
