#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/ids.h"
#include "protocol/cluster.pb.h"
#include "protocol/job.pb.h"
#include "protocol/overflow.pb.h"
#include "protocol/policy.pb.h"
#include "protocol/submission.pb.h"
#include "protocol/usage.pb.h"
#include "protocol/worker.pb.h"

// What goes into the store and comes out of it.
namespace roost::store {

/// The keys of this many of the newest sets are remembered, so that a repeated submit is known for one.
inline constexpr std::size_t remembered_keys = 10'000;

/// No number is given out twice.
struct Counters {
  SetId next_set = 1;
  std::uint64_t next_run = 1;
  std::uint64_t next_log_entry = 1;
  bool operator==(const Counters&) const = default;
};

struct Set {
  protocol::SetInfo info;
  std::shared_ptr<const protocol::Submission> submission;
};

struct SubmitKey {
  std::string key;
  SetId set = 0;
};

/// Outlets are known by their tags, and allocations by their ids.
struct FleetChanges {
  std::optional<std::uint64_t> next_allocation;
  std::vector<protocol::Outlet> outlets;
  std::vector<std::string> removed_outlets;
  std::vector<protocol::Allocation> allocations;
  std::vector<std::uint64_t> removed_allocations;

  std::size_t size() const {
    return (next_allocation ? 1 : 0) + outlets.size() + removed_outlets.size() + allocations.size() +
           removed_allocations.size();
  }
};

/// One transaction.
struct Changes {
  struct NewSubmission {
    SubmitKey key;
    std::shared_ptr<const protocol::Submission> submission;
  };

  std::optional<Counters> counters;
  std::vector<NewSubmission> submissions;
  std::vector<protocol::SetInfo> sets;
  std::set<std::pair<SetId, SetId>> needs;  ///< A set, and one that some of its jobs depend on.
  std::vector<protocol::Stretch> queued;
  std::vector<JobId> dequeued;  ///< Stretches, by their first jobs.
  std::vector<protocol::Stretch> finished;
  std::vector<std::uint64_t> unfinished;  ///< Rows of the history.
  std::vector<protocol::LogEntry> log_entries;
  std::vector<protocol::LogMark> log_marks;
  std::map<SetId, std::string> notice_drafts;  ///< An empty one is removed.
  std::optional<protocol::SchedulerMemory> scheduler_memory;
  std::optional<protocol::Drains> drains;
  std::vector<protocol::Member> members;
  std::vector<std::string> removed_members;
  std::optional<protocol::Invitations> invitations;
  std::vector<protocol::Charge> charges;  ///< Of runs that have ended.
  std::vector<protocol::Trace> traces;
  FleetChanges fleet;

  std::size_t size() const {
    return (counters ? 1 : 0) + (scheduler_memory ? 1 : 0) + (drains ? 1 : 0) + submissions.size() +
           sets.size() + queued.size() + dequeued.size() + finished.size() + unfinished.size() +
           log_entries.size() + log_marks.size() + notice_drafts.size() + needs.size() + members.size() +
           removed_members.size() + (invitations ? 1 : 0) + charges.size() + traces.size() + fleet.size();
  }
};

/// What a controller starts from.
struct Recovered {
  Counters counters;
  std::vector<Set> sets;  ///< Those with jobs in the queue.
  std::vector<protocol::Stretch> queue;
  std::vector<SubmitKey> keys;  ///< Oldest first.
  std::map<SetId, std::string> notice_drafts;
  protocol::SchedulerMemory scheduler_memory;
  protocol::Drains drains;
  std::vector<protocol::Member> members;
  protocol::Invitations invitations;
  std::vector<protocol::Trace> traces;  ///< Of live runs, as they were last saved.
  protocol::Overflow overflow;
  std::uint64_t next_allocation = 1;
};

/// A set with some of its history, for jobs that are to run again.
struct Recalled {
  struct Row {
    std::uint64_t id = 0;
    protocol::Stretch stretch;
  };
  Set set;
  std::vector<Row> rows;
};

}  // namespace roost::store
