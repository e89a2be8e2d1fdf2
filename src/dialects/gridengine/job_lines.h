#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/pool.h"
#include "dialects/posix/listing.h"

// Jobs of any dialect, as the lines of Grid Engine's tables.
namespace roost::gridengine {

/// What a job asks for, in `qsub`'s terms.
struct Demands {
  struct Resource {
    std::string name, value;

    bool is_time() const { return name.ends_with("_rt") || name.ends_with("_cpu"); }
  };
  std::vector<Resource> hard, soft;
  std::vector<std::string> hard_queues, soft_queues, master_queues;
  std::string parallel_environment, slot_range, binding;
  /// As they were typed.
  std::vector<std::string> predecessors, array_predecessors;
  /// The ids of those that have yet to finish.
  std::vector<std::string> awaited, array_awaited;
};

/// Reads the demands of many jobs, with one question to the pool at most.
class DemandReader {
 public:
  explicit DemandReader(client::Pool& pool) : pool_{pool} {}

  /// The attributes that it reads.
  static std::vector<std::string> attributes();
  Demands of(const posix::Row& row);

 private:
  bool is_queued(SetId set);

  client::Pool& pool_;
  std::optional<protocol::Sets> queued_;
};

/// What -s selects by.
enum Standing : unsigned {
  pending = 1 << 0,
  running = 1 << 1,
  suspended = 1 << 2,
  finished = 1 << 3,
  held_by_user = 1 << 4,
  held_by_operator = 1 << 5,
  held_by_system = 1 << 6,
  held_for_tasks = 1 << 7,
  held_for_jobs = 1 << 8,
  held_until_time = 1 << 9,
};
/// Reads "pr" or "huhj" as such bits.
std::optional<unsigned> parse_standings(std::string_view letters);
unsigned standing_of(const posix::Row& row);

/// A running job, or those of one set that wait or have finished alike.
struct JobLine {
  struct Seat {
    std::string host;
    std::int64_t slots;
  };

  SetId id = 0;
  std::string name, owner, state, project;
  unsigned standing = 0;
  std::int64_t priority = 0;
  /// In milliseconds: when it started if it has seats, and otherwise when it was submitted.
  std::int64_t time = 0;
  /// As it was named, so while no queues are defined it may be anything.
  std::string queue;
  std::int64_t slots = 1;
  /// One for each host, the master's first.
  std::vector<Seat> seats;
  /// False in the local and scheduler universes.
  bool books_slots = true;
  /// None unless it is of an array.
  std::vector<posix::TaskRange> tasks;
  launch::Usage usage;
  /// Only if the query wants them.
  std::shared_ptr<const Demands> demands;

  /// Its priority from 0 to 1, and 0 while it may not start.
  double rank() const;
  std::string instance(const Seat& seat) const { return queue + '@' + seat.host; }
};

struct LineQuery {
  /// Names, wildcards, `@group` and `$user`.
  std::vector<std::string> users;
  unsigned standings = pending | running | suspended;
  bool wants_demands = false;
};

/// Those that run, then those that wait by their rank, then the latest that have finished.
std::vector<JobLine> job_lines(client::Pool& pool, const protocol::Policy& policy, const LineQuery& query);

/// "1-9:2,12,14"
std::string tasks_text(const std::vector<posix::TaskRange>& tasks);
/// Its cores on all of its nodes: those that it has booked, or before its start those that it wants.
std::int64_t slots_of(const posix::Row& row);

/// Grid Engine sums memory over CPU time. Only the peak is known here, so this is an upper bound.
double gigabyte_seconds(const launch::Usage& usage);
double cpu_seconds(const launch::Usage& usage);
double gigabytes_moved(const launch::Usage& usage);
/// The primary group of an account, by name. Empty if this machine does not know it.
std::string group_of(const std::string& owner);

}  // namespace roost::gridengine
