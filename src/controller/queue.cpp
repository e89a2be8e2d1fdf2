#include "controller/queue.h"

#include <algorithm>

#include "ads/gangs.h"
#include "classad/effort.h"
#include "protocol/phases.h"

namespace roost::controller {
namespace {

using protocol::Range;
using protocol::Stretch;

constexpr std::size_t sets_with_ads = 64;
constexpr std::size_t most_changed_bytes = 16 << 20;

void tally(protocol::Tally& sum, const protocol::SetInfo& set, int sign) {
  protocol::add(*sum.mutable_counts(), set.counts(), sign);
  sum.set_sets(sum.sets() + sign);
  if (protocol::kept_back(set.counts()) > 0) sum.set_sets_kept_back(sum.sets_kept_back() + sign);
}

}  // namespace

std::size_t bytes_of(const google::protobuf::RepeatedPtrField<protocol::Attribute>& edits) {
  std::size_t bytes = 0;
  for (const protocol::Attribute& edit : edits) bytes += edit.ByteSizeLong();
  return bytes;
}

std::size_t bytes_of(const protocol::JobRecord& record) {
  return bytes_of(record.edits()) + record.hold().reason().size() + record.release_reason().size() +
         record.remove_reason().size();
}

Queue::Queue(std::vector<store::Set> sets, std::vector<Stretch> stretches) {
  for (store::Set& set : sets) open_set(std::move(set));
  for (Stretch& jobs : stretches) {
    weigh(jobs, 1);
    stretches_[protocol::first_job(jobs)].Swap(&jobs);
  }
}

const protocol::SetInfo* Queue::find_set(SetId id) const {
  const auto set = sets_.find(id);
  return set == sets_.end() ? nullptr : &set->second.info;
}

void Queue::Owned::keep(SetId id, std::shared_ptr<const ads::JobAds> made) {
  ads.emplace_front(id, std::move(made));
  if (ads.size() > sets_with_ads) ads.pop_back();
}

void Queue::open_set(store::Set set, std::shared_ptr<const ads::JobAds> ads) {
  const SetId id = set.info.id();
  if (sets_.contains(id)) return;
  Owned& owned = owners_[set.info.owner()];
  tally(owned.tally, set.info, 1);
  ++owned.load.sets;
  owned.load.bytes += set.submission->ByteSizeLong();
  if (ads) owned.keep(id, std::move(ads));
  if (set.info.parent() != 0) children_.emplace(set.info.parent(), id);
  sets_[id] = std::move(set);
}

void Queue::close_set(SetId id) {
  const auto set = sets_.extract(id);
  Owned& owned = owners_.at(set.mapped().info.owner());
  children_.erase({set.mapped().info.parent(), id});
  tally(owned.tally, set.mapped().info, -1);
  --owned.load.sets;
  owned.load.bytes -= set.mapped().submission->ByteSizeLong();
  owned.ads.remove_if([&](const auto& entry) { return entry.first == id; });
}

Load Queue::load_of(const std::string& owner) const {
  const auto found = owners_.find(owner);
  return found == owners_.end() ? Load{} : found->second.load;
}

std::shared_ptr<const ads::JobAds> Queue::ads(SetId id) {
  const store::Set& set = sets_.at(id);
  Owned& owned = owners_.at(set.info.owner());
  const auto known = std::ranges::find_if(owned.ads, [&](const auto& entry) { return entry.first == id; });
  if (known != owned.ads.end()) {
    owned.ads.splice(owned.ads.begin(), owned.ads, known);
  } else {
    owned.keep(id, std::make_shared<ads::JobAds>(set.info, set.submission));
  }
  return owned.ads.front().second;
}

protocol::Counts Queue::unfinished(const Range& range, std::uint32_t enough) const {
  protocol::Counts counts;
  const protocol::SetInfo* set = find_set(range.set);
  if (set == nullptr) return counts;
  if (range.first == 0 && range.end >= set->job_count()) {
    counts = set->counts();
  } else {
    for_each({range.set, range.first}, [&](const Stretch& jobs) {
      if (jobs.set() != range.set || jobs.first() >= range.end) return false;
      classad::count_steps(1);
      protocol::count(counts, jobs.record(),
                      std::min(protocol::end_of(jobs), range.end) - std::max(jobs.first(), range.first));
      return protocol::active(counts) < enough;
    });
  }
  counts.clear_succeeded();
  counts.clear_failed();
  counts.clear_cancelled();
  counts.clear_kept_in_queue();
  return counts;
}

std::uint32_t Queue::unstarted(const Range& range, std::uint32_t enough) const {
  std::uint32_t count = 0;
  for_each({range.set, range.first}, [&](const Stretch& jobs) {
    if (jobs.set() != range.set || jobs.first() >= range.end) return false;
    classad::count_steps(1);
    if (jobs.record().starts() == 0)
      count += std::min(protocol::end_of(jobs), range.end) - std::max(jobs.first(), range.first);
    return count < enough;
  });
  return count;
}

std::vector<SetId> Queue::children_of(SetId parent) const {
  std::vector<SetId> children;
  for (auto next = children_.lower_bound({parent, 0}); next != children_.end() && next->first == parent;
       ++next)
    children.push_back(next->second);
  return children;
}

protocol::Counts Queue::counts() const {
  protocol::Counts sum;
  for (const protocol::Tally& user : tallies()) protocol::add(sum, user.counts());
  return sum;
}

std::vector<protocol::Tally> Queue::tallies() const {
  std::vector<protocol::Tally> users;
  for (const auto& [name, owned] : owners_) {
    if (owned.tally.sets() > 0) users.emplace_back(owned.tally).set_owner(name);
  }
  // A set that has finished stays here until the store has been told.
  for (const SetId id : changed_sets_) {
    const protocol::SetInfo& set = sets_.at(id).info;
    if (set.finished_at() != 0)
      tally(*std::ranges::lower_bound(users, set.owner(), {}, &protocol::Tally::owner), set, -1);
  }
  std::erase_if(users, [](const protocol::Tally& user) { return user.sets() == 0; });
  return users;
}

Queue::Stretches::const_iterator Queue::at_or_after(JobId id) const {
  const auto after = stretches_.upper_bound(id);
  if (after == stretches_.begin()) return after;
  const auto before = std::prev(after);
  return before->first.set == id.set && id.proc < protocol::end_of(before->second) ? before : after;
}

Stretch Queue::job(JobId id) const { return first_in({id.set, id.proc, id.proc + 1}).value(); }

void Queue::for_each(JobId from, const std::function<bool(const Stretch&)>& visit) const {
  for (auto next = at_or_after(from); next != stretches_.end() && visit(next->second);) ++next;
}

std::vector<Stretch> Queue::select(const Range& range) const {
  std::vector<Stretch> parts;
  for (Range rest = range; auto part = first_in(rest);) {
    rest.first = protocol::end_of(*part);
    parts.push_back(std::move(*part));
  }
  return parts;
}

std::optional<Stretch> Queue::first_in(const Range& range) const {
  const auto found = at_or_after({range.set, range.first});
  if (range.first >= range.end || found == stretches_.end() || found->first >= JobId{range.set, range.end}) {
    return std::nullopt;
  }
  classad::count_steps(bytes_of(found->second.record()) / classad::bytes_per_step);
  return protocol::clip(found->second, range);
}

std::vector<Range> Queue::everything() const {
  std::vector<Range> ranges;
  ranges.reserve(sets_.size());
  for (const auto& [id, set] : sets_) ranges.push_back({id, 0, set.info.job_count()});
  return ranges;
}

void Queue::weigh(const Stretch& jobs, std::int64_t sign) {
  Load& load = owners_.at(owner_of(jobs.set())).load;
  load.jobs += sign * jobs.count();
  load.bytes += sign * bytes_of(jobs.record());
}

void Queue::insert(Stretch jobs) {
  weigh(jobs, 1);
  changed_bytes_ += bytes_of(jobs.record());
  const JobId first = protocol::first_job(jobs);
  changed_stretches_.insert(first);
  stretches_[first].Swap(&jobs);
}

void Queue::count(const Stretch& jobs, std::int64_t change) {
  protocol::SetInfo& set = sets_.at(jobs.set()).info;
  protocol::Tally& sum = owners_.at(set.owner()).tally;
  tally(sum, set, -1);
  protocol::count(*set.mutable_counts(), jobs.record(), change);
  tally(sum, set, 1);
  changed_sets_.insert(jobs.set());
}

void Queue::add(Stretch jobs) {
  count(jobs, jobs.count());
  insert(std::move(jobs));
}

void Queue::replace(Stretch jobs, Time now) {
  const Range range = protocol::range_of(jobs);
  const auto old = stretches_.extract(at_or_after({range.set, range.first}));
  const Range whole = protocol::range_of(old.mapped());
  weigh(old.mapped(), -1);
  changed_stretches_.insert(old.key());
  if (whole.first < range.first) insert(protocol::clip(old.mapped(), {range.set, whole.first, range.first}));
  if (range.end < whole.end) insert(protocol::clip(old.mapped(), {range.set, range.end, whole.end}));

  count(old.mapped(), -std::int64_t{jobs.count()});
  count(jobs, jobs.count());
  if (protocol::is_in_queue(jobs.record())) {
    insert(std::move(jobs));
  } else {
    changed_bytes_ += bytes_of(jobs.record());
    finished_.push_back(std::move(jobs));
  }

  protocol::SetInfo& set = sets_.at(range.set).info;
  const bool is_over = protocol::unfinished(set.counts()) + set.counts().kept_in_queue() == 0;
  set.set_finished_at(is_over ? to_millis(now) : 0);
}

std::size_t Queue::growth_by(const Stretch& jobs) const {
  const Stretch& old = at_or_after(protocol::first_job(jobs))->second;
  const std::size_t before = bytes_of(old.record());
  const std::size_t after = (old.first() < jobs.first() ? before : 0) +
                            (protocol::is_in_queue(jobs.record()) ? bytes_of(jobs.record()) : 0) +
                            (protocol::end_of(jobs) < protocol::end_of(old) ? before : 0);
  return after - std::min(after, before);
}

void Queue::recall(const store::Set& set, const store::Recalled::Row& row, std::span<const Range> parts) {
  open_set(set);
  recalled_rows_.push_back(row.id);
  Range rest = protocol::range_of(row.stretch);
  for (const Range& part : parts) {
    if (rest.first < part.first)
      finished_.push_back(protocol::clip(row.stretch, {rest.set, rest.first, part.first}));
    insert(protocol::clip(row.stretch, part));
    rest.first = part.end;
  }
  if (rest.first < rest.end) finished_.push_back(protocol::clip(row.stretch, rest));
}

void Queue::rename(SetId id, std::string name) {
  sets_.at(id).info.set_name(std::move(name));
  changed_sets_.insert(id);
}

void Queue::part_from_parent(SetId id) {
  protocol::SetInfo& set = sets_.at(id).info;
  children_.erase({set.parent(), id});
  set.clear_parent();
  changed_sets_.insert(id);
}

void Queue::note_run(JobId id, const protocol::Run& run) {
  ads::run_of(*stretches_.at(id).mutable_record(), static_cast<int>(run.rank())) = run;
}

bool Queue::is_far_ahead() const { return changed_bytes_ > most_changed_bytes; }

void Queue::take_changes(store::Changes& changes) {
  changed_bytes_ = 0;
  for (const JobId first : std::exchange(changed_stretches_, {})) {
    if (const auto jobs = stretches_.find(first); jobs != stretches_.end()) {
      changes.queued.push_back(jobs->second);
    } else {
      changes.dequeued.push_back(first);
    }
  }
  for (const SetId id : std::exchange(changed_sets_, {})) {
    changes.sets.push_back(sets_.at(id).info);
    if (changes.sets.back().finished_at() != 0) close_set(id);
  }
  changes.finished = std::exchange(finished_, {});
  changes.unfinished = std::exchange(recalled_rows_, {});
}

}  // namespace roost::controller
