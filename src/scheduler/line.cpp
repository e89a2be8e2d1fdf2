#include "scheduler/line.h"

#include "scheduler/match.h"

namespace roost::scheduler {
namespace {

std::string signature(JobId id, const classad::Ad& job, const ads::Dependencies& matched) {
  if (matched.is_open_ended) return to_string(id);
  std::string text;
  for (const std::string& name : matched.attributes) {
    if (const classad::Expr* expr = job.find(name))
      text.append(name).append("=").append(unparse(*expr)).append(";");
  }
  return text;
}

Group make_group(const classad::Ad& job, const ads::Dependencies& matched) {
  Group group{.reads_clock = matched.reads_clock, .is_slotless = is_slotless(job)};
  if (matched.is_open_ended) group.ad = job;
  for (const std::string& name : matched.attributes) {
    if (const classad::Expr* expr = job.find(name)) group.ad.set(name, *expr);
  }
  return group;
}

}  // namespace

template <typename Change>
void Line::change_group(Group& group, const Change& change) {
  Heads& heads = group.is_slotless ? slotless_heads_ : heads_;
  if (!group.waiting.empty()) heads.erase(group.waiting.begin()->first);
  change(group.waiting);
  if (!group.waiting.empty()) heads.emplace(group.waiting.begin()->first, &group);
}

void Line::insert(JobId first, const Entry& entry) {
  entries_.emplace(first, entry);
  change_group(entry.group->second,
               [&](auto& waiting) { waiting.emplace(Turn{entry.priority, first}, entry.count); });
}

void Line::add(Turn first, std::uint32_t count, const classad::Ad& job, const ads::Dependencies& matched) {
  remove(first.job, count);
  const auto [group, is_new] = groups_.try_emplace(signature(first.job, job, matched));
  if (is_new) group->second = make_group(job, matched);
  insert(first.job, {count, first.priority, group});
}

void Line::remove(JobId first, std::uint32_t count) {
  const JobId end{first.set, first.proc + count};
  auto next = entries_.upper_bound(first);
  if (next != entries_.begin()) --next;
  while (next != entries_.end() && next->first < end) {
    const JobId start = next->first;
    const Entry entry = next->second;
    const JobId stop{start.set, start.proc + entry.count};
    if (stop <= first) {
      ++next;
      continue;
    }
    next = entries_.erase(next);
    change_group(entry.group->second, [&](auto& waiting) { waiting.erase({entry.priority, start}); });
    if (start < first) insert(start, {first.proc - start.proc, entry.priority, entry.group});
    if (end < stop) insert(end, {stop.proc - end.proc, entry.priority, entry.group});
    if (entry.group->second.waiting.empty()) groups_.erase(entry.group);
  }
}

}  // namespace roost::scheduler
