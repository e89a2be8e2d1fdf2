#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "ads/job_ads.h"
#include "controller/quota.h"
#include "model/time.h"
#include "protocol/ranges.h"
#include "store/contents.h"

namespace roost::controller {

/// The jobs that are in the queue, and what the store has yet to hear about them.
class Queue {
 public:
  Queue(std::vector<store::Set> sets, std::vector<protocol::Stretch> stretches);

  /// Null if the set has left the queue, and the store has been told.
  const protocol::SetInfo* find_set(SetId id) const;
  /// Makes room for a set, which `add` then fills. Its ads are made when needed, unless they are given.
  void open_set(store::Set set, std::shared_ptr<const ads::JobAds> ads = nullptr);
  /// The set must be in the queue.
  const std::string& owner_of(SetId id) const { return sets_.at(id).info.owner(); }
  Load load_of(const std::string& owner) const;
  std::shared_ptr<const ads::JobAds> ads(SetId id);
  /// These two are over the sets that have jobs in the queue. The second is by name.
  protocol::Counts counts() const;
  std::vector<protocol::Tally> tallies() const;
  /// Some of them may have just finished.
  const std::map<SetId, store::Set>& sets() const { return sets_; }
  /// The range's jobs that have yet to finish. It may stop counting when it has found `enough` that are not
  /// held.
  protocol::Counts unfinished(const protocol::Range& range,
                              std::uint32_t enough = std::numeric_limits<std::uint32_t>::max()) const;
  /// Those of them that have never run. It may stop counting at `enough`.
  std::uint32_t unstarted(const protocol::Range& range,
                          std::uint32_t enough = std::numeric_limits<std::uint32_t>::max()) const;
  /// The sets in the queue that have this parent, in order.
  std::vector<SetId> children_of(SetId parent) const;

  /// The job must be in the queue.
  protocol::Stretch job(JobId id) const;
  /// Likewise. It is good until the next change.
  const protocol::JobRecord& record(JobId id) const { return at_or_after(id)->second.record(); }
  bool empty() const { return stretches_.empty(); }
  /// Visits whole stretches, in order, from the one that holds `from`, until the visitor returns false.
  void for_each(JobId from, const std::function<bool(const protocol::Stretch&)>& visit) const;
  /// The parts of stretches that lie in the range.
  std::vector<protocol::Stretch> select(const protocol::Range& range) const;
  /// Just the first of those.
  std::optional<protocol::Stretch> first_in(const protocol::Range& range) const;
  /// A range for each set.
  std::vector<protocol::Range> everything() const;

  /// For jobs that are new.
  void add(protocol::Stretch jobs);
  /// Gives a new record to jobs that lie in one stretch. If they are done with the queue, they go to the
  /// history.
  void replace(protocol::Stretch jobs, Time now);
  /// What that would add to the owner's bytes, since each part of a stretch has a copy of its record.
  std::size_t growth_by(const protocol::Stretch& jobs) const;
  /// Takes these parts of a row back out of the history. The caller must then `replace` them.
  void recall(const store::Set& set, const store::Recalled::Row& row, std::span<const protocol::Range> parts);
  /// These two are for a set that is in the queue.
  void rename(SetId id, std::string name);
  void part_from_parent(SetId id);
  /// For what a running job has used, which is worth no commit of its own.
  void note_run(JobId id, const protocol::Run& run);

  bool has_recalled() const { return !recalled_rows_.empty(); }
  /// Whether so much waits for the store that no more should be changed until it has been taken.
  bool is_far_ahead() const;
  void take_changes(store::Changes& changes);

 private:
  using Stretches = std::map<JobId, protocol::Stretch>;
  struct Owned {
    Load load;
    protocol::Tally tally;
    /// The most recently used first. Each takes far more memory than its submission, and may be slow to make
    /// again, so only its owner's other sets can push it out.
    std::list<std::pair<SetId, std::shared_ptr<const ads::JobAds>>> ads;

    void keep(SetId id, std::shared_ptr<const ads::JobAds> made);
  };

  Stretches::const_iterator at_or_after(JobId id) const;
  void insert(protocol::Stretch jobs);
  void weigh(const protocol::Stretch& jobs, std::int64_t sign);
  void close_set(SetId id);
  void count(const protocol::Stretch& jobs, std::int64_t change);

  std::map<SetId, store::Set> sets_;
  Stretches stretches_;
  /// A parent, and a child.
  std::set<std::pair<SetId, SetId>> children_;
  std::map<std::string, Owned> owners_;

  std::set<SetId> changed_sets_;
  std::set<JobId> changed_stretches_;
  std::vector<protocol::Stretch> finished_;
  std::vector<std::uint64_t> recalled_rows_;
  std::size_t changed_bytes_ = 0;
};

std::size_t bytes_of(const google::protobuf::RepeatedPtrField<protocol::Attribute>& edits);
/// Of its edits and reasons, which are all that a user can make long.
std::size_t bytes_of(const protocol::JobRecord& record);

}  // namespace roost::controller
