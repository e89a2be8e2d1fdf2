#include "scheduler/line.h"

namespace roost::scheduler {

std::optional<GroupId> Line::find(const std::string& signature) const {
  const auto found = ids_.find(signature);
  if (found == ids_.end()) return std::nullopt;
  return found->second;
}

GroupId Line::open(const std::string& signature, Group group) {
  if (unused_ids_.empty()) {
    unused_ids_.push_back(groups_.size());
    groups_.emplace_back();
  }
  const GroupId id = unused_ids_.back();
  unused_ids_.pop_back();
  if (!group.needs->is_slotless) sizes_.insert(group.needs->size);
  groups_[id] = {signature, std::move(group)};
  ids_.emplace(signature, id);
  return id;
}

/// Keeps the indexes in step with the group's first job, and closes the group after its last.
template <typename Change>
void Line::change_group(GroupId id, const Change& change) {
  Group& group = groups_[id].group;
  const bool is_slotless = group.needs->is_slotless;
  Lane& lane = is_slotless ? slotless_ : lanes_[group.account];
  if (!group.waiting.empty()) {
    lane.erase(group.first());
    longest_waiting_.erase({group.waits_since(), id});
  }
  change(group);
  if (!group.waiting.empty()) {
    lane.emplace(group.first(), id);
    if (!is_slotless) longest_waiting_.emplace(group.waits_since(), id);
    return;
  }
  if (!is_slotless && lane.empty()) lanes_.erase(group.account);
  if (!is_slotless) sizes_.erase(sizes_.find(group.needs->size));
  ids_.erase(groups_[id].signature);
  groups_[id] = {};
  unused_ids_.push_back(id);
}

void Line::add(GroupId id, Turn first, Group::Jobs jobs) {
  entries_.emplace(first.job, Entry{jobs.count, first.priority, id});
  change_group(id, [&](Group& group) {
    group.waiting.emplace(first, jobs);
    group.size += jobs.count;
  });
}

bool Line::remove(JobId first, std::uint32_t count) {
  const JobId end{first.set, first.proc + count};
  auto next = entry_of(first);
  if (next == entries_.end()) next = entries_.lower_bound(first);
  const bool has_any = next != entries_.end() && next->first < end;
  while (next != entries_.end() && next->first < end) {
    const JobId start = next->first;
    const Entry entry = next->second;
    const JobId stop{start.set, start.proc + entry.count};
    next = entries_.erase(next);
    change_group(entry.group, [&](Group& group) {
      const Time since = group.waiting.extract({entry.priority, start}).mapped().since;
      group.size -= entry.count;
      const auto keep = [&](JobId from, JobId to) {
        if (from >= to) return;
        group.size += to.proc - from.proc;
        entries_.emplace(from, Entry{to.proc - from.proc, entry.priority, entry.group});
        group.waiting.emplace(Turn{entry.priority, from}, Group::Jobs{to.proc - from.proc, since});
      };
      keep(start, first);
      keep(end, stop);
    });
  }
  return has_any;
}

void Line::start(GroupId id, JobId job, Time now) {
  if (groups_[id].group.needs->origin.has_siblings)
    change_group(id, [&](Group& group) { group.last_start = now; });
  remove(job, 1);
}

std::map<JobId, Line::Entry>::const_iterator Line::entry_of(JobId job) const {
  auto entry = entries_.upper_bound(job);
  if (entry == entries_.begin()) return entries_.end();
  --entry;
  return entry->first.set == job.set && job.proc - entry->first.proc < entry->second.count ? entry
                                                                                           : entries_.end();
}

std::optional<GroupId> Line::group_of(JobId job) const {
  const auto entry = entry_of(job);
  if (entry == entries_.end()) return std::nullopt;
  return entry->second.group;
}

Turn Line::turn_of(JobId job) const { return {entry_of(job)->second.priority, job}; }

Time Line::waits_since(JobId job) const {
  const auto& [first, entry] = *entry_of(job);
  const Group& group = groups_[entry.group].group;
  return std::max(group.waiting.at({entry.priority, first}).since, group.last_start);
}

}  // namespace roost::scheduler
