#include "scheduler/line.h"

namespace roost::scheduler {
namespace {

/// A job that has a cap or a time to wait for must have its turn even if it cannot fit.
std::int64_t width_of(const Needs& needs) {
  const bool is_plain =
      !needs.request_varies && needs.claims.empty() && !needs.not_before && !needs.reads_clock;
  return is_plain ? needs.request[cpus] : 0;
}

std::size_t weight_of_group(const std::string& signature) { return 1 + (signature.size() / 1024); }

}  // namespace

Line::Lane& Line::lane_of(const Group& group) {
  std::vector<Lane>& lanes = group.needs->is_slotless ? slotless_lanes_ : lanes_;
  if (lanes.size() <= group.account) lanes.resize(group.account + 1);
  return lanes[group.account];
}

std::size_t Line::weight_of(const std::string& owner) const {
  const auto found = weights_.find(owner);
  return found == weights_.end() ? 0 : found->second;
}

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
  count_needs(group);
  weights_[group.needs->origin.owner] += weight_of_group(signature);
  groups_[id] = {signature, std::move(group)};
  ids_.emplace(signature, id);
  return id;
}

void Line::count_needs(const Group& group) {
  if (!group.needs->is_slotless) sizes_.insert(group.needs->size);
  lane_of(group).widths.insert(width_of(*group.needs));
  if (group.needs->learns_memory) ++lane_of(group).learners;
}

void Line::uncount_needs(const Group& group) {
  if (!group.needs->is_slotless) sizes_.erase(sizes_.find(group.needs->size));
  std::multiset<std::int64_t>& widths = lane_of(group).widths;
  widths.erase(widths.find(width_of(*group.needs)));
  if (group.needs->learns_memory) --lane_of(group).learners;
}

void Line::revise(GroupId id, std::shared_ptr<const Needs> needs) {
  Group& group = groups_[id].group;
  uncount_needs(group);
  group.needs = std::move(needs);
  group.findings = {};
  count_needs(group);
}

void Line::close(GroupId id) {
  const auto& [signature, group] = groups_[id];
  uncount_needs(group);
  weights_[group.needs->origin.owner] -= weight_of_group(signature);
  ids_.erase(signature);
  groups_[id] = {};
  unused_ids_.push_back(id);
}

/// Keeps the indexes in step with the group's first job, and closes the group after its last.
template <typename Change>
void Line::change_group(GroupId id, const Change& change) {
  Group& group = groups_[id].group;
  Lane& lane = lane_of(group);
  if (!group.waiting.empty()) {
    lane.groups.erase(group.first());
    longest_waiting_.erase({group.waits_since(), id});
  }
  change(group);
  if (group.waiting.empty()) return close(id);
  lane.groups.emplace(group.first(), id);
  if (!group.needs->is_slotless) longest_waiting_.emplace(group.waits_since(), id);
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
  if (groups_[id].group.needs->origin.has_siblings) {
    change_group(id, [&](Group& group) {
      // What the pool could run at once asks no more of others than one wide job, and ages as that would.
      const bool is_sweep = group.needs->size * static_cast<double>(group.size - 1) > 1;
      group.last_start = is_sweep ? now : Time{};
    });
  }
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
