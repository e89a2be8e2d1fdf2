#include "controller/watches.h"

#include "protocol/phases.h"

namespace roost::controller {
namespace {

protocol::Counts count_range(const Queue& queue, const protocol::Range& range) {
  const protocol::SetInfo* set = queue.find_set(range.set);
  if (set == nullptr) return {};
  if (range.first == 0 && range.end >= set->job_count()) return set->counts();
  protocol::Counts counts;
  for (const protocol::Stretch& jobs : queue.select(range))
    protocol::count(counts, jobs.record(), jobs.count());
  return counts;
}

protocol::Counts count_unfinished(const Queue& queue, const protocol::RangeSet& selected) {
  protocol::Counts counts = selected.is_everything() ? queue.counts() : protocol::Counts{};
  for (const protocol::Range& range : selected.ranges()) protocol::add(counts, count_range(queue, range));
  counts.clear_succeeded();
  counts.clear_failed();
  counts.clear_cancelled();
  counts.clear_kept_in_queue();
  return counts;
}

}  // namespace

void Watches::add(Caller caller, const protocol::Watch& request, Time now) {
  Watch watch{protocol::RangeSet{request.selection()}, request.seen()};
  if (request.timeout_ms() != 0) watch.timeout = now + Duration{request.timeout_ms()};
  watches_.insert_or_assign(caller, std::move(watch));
}

std::vector<Answer> Watches::settle(const Queue& queue, Time now) {
  std::vector<Answer> answers;
  std::erase_if(watches_, [&](const auto& entry) {
    const auto& [caller, watch] = entry;
    const protocol::Counts counts = count_unfinished(queue, watch.selected);
    const bool is_news =
        counts.held() == 0 || counts.held() != watch.seen.held() || protocol::active(watch.seen) != 0;
    const bool is_over =
        (protocol::active(counts) == 0 && is_news) || (watch.timeout && *watch.timeout <= now);
    if (is_over) *answers.emplace_back(Answer{caller}).reply.mutable_unfinished() = counts;
    return is_over;
  });
  return answers;
}

std::optional<Time> Watches::next_timeout() const {
  std::optional<Time> next;
  for (const auto& [caller, watch] : watches_) next = sooner(next, watch.timeout);
  return next;
}

}  // namespace roost::controller
