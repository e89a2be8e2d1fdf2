#include "controller/watches.h"

#include "protocol/phases.h"

namespace roost::controller {

protocol::Counts Watches::count(Watch& watch, const Queue& queue) {
  protocol::Counts sum;
  watch.witness.reset();
  const auto add = [&](const std::vector<protocol::Range>& ranges) {
    for (const protocol::Range& range : ranges) {
      const protocol::Counts counts = queue.unfinished(range);
      protocol::add(sum, counts);
      if (protocol::active(counts) != 0) watch.witness = range;  // The last is likely the last to finish.
    }
  };
  watch.selected.is_everything() ? add(queue.everything()) : add(watch.selected.ranges());
  watch.may_be_over = false;
  return sum;
}

void Watches::note_change(const protocol::Range& jobs) {
  for (auto& [caller, watch] : watches_)
    watch.may_be_over = watch.may_be_over || !watch.selected.overlap(jobs).empty();
}

void Watches::add(Caller caller, const protocol::Watch& request, Time now) {
  Watch watch{protocol::RangeSet{request.selection()}, request.seen()};
  if (request.timeout_ms() != 0) watch.timeout = now + Duration{request.timeout_ms()};
  watches_.insert_or_assign(caller, std::move(watch));
}

std::vector<Answer> Watches::settle(const Queue& queue, Time now) {
  std::vector<Answer> answers;
  for (auto next = watches_.begin(); next != watches_.end();) {
    const auto entry = next++;
    auto& [caller, watch] = *entry;
    const bool has_timed_out = watch.timeout && *watch.timeout <= now;
    const bool goes_on =
        watch.witness ? protocol::active(queue.unfinished(*watch.witness, 1)) != 0 : !watch.may_be_over;
    if (goes_on && !has_timed_out) continue;
    const protocol::Counts counts = count(watch, queue);
    const bool is_news =
        counts.held() == 0 || counts.held() != watch.seen.held() || protocol::active(watch.seen) != 0;
    if (has_timed_out || (protocol::active(counts) == 0 && is_news)) {
      *answers.emplace_back(Answer{caller}).reply.mutable_unfinished() = counts;
      watches_.erase(entry);
    }
  }
  return answers;
}

std::optional<Time> Watches::next_timeout() const {
  std::optional<Time> next;
  for (const auto& [caller, watch] : watches_) next = sooner(next, watch.timeout);
  return next;
}

void Watches::set_back(Duration step) {
  for (auto& [caller, watch] : watches_) {
    if (watch.timeout) *watch.timeout -= step;
  }
}

}  // namespace roost::controller
