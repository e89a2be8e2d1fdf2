#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/ids.h"
#include "model/time.h"
#include "protocol/job.pb.h"
#include "protocol/overflow.pb.h"

// What `roost top` and `roost web` show. It is all public: any user could learn it from `condor_q -allusers`
// and `roost status`. Strings may hold any bytes, so a view must escape them. Memory is in bytes, a load runs
// from 0 to 1, and times are by the controller's clock.
namespace roost::overview {

struct Amounts {
  double cpus = 0;
  std::int64_t memory = 0;
  /// A share of a card is a fraction.
  double gpus = 0;

  Amounts& operator+=(const Amounts& more) {
    cpus += more.cpus;
    memory += more.memory;
    gpus += more.gpus;
    return *this;
  }
};

/// What is absent has not been measured.
struct Use {
  std::optional<double> cpus;
  std::optional<std::int64_t> memory;
  /// The sum of the loads on its cards, so it compares with Amounts::gpus.
  std::optional<double> gpus;
  std::optional<std::int64_t> gpu_memory;
};

/// A process outside the queue.
struct Outsider {
  int pid = 0;
  /// Both are empty for one that only the driver shows.
  std::string user, program;
  double cpus = 0;
  std::int64_t memory = 0, gpu_memory = 0;
  /// Labels.
  std::vector<std::string> cards;
  /// When it began to hold a core or a card.
  std::optional<Time> since;
  /// It has done so for longer than the house rule allows.
  bool is_past_grace = false;
};

struct Card {
  /// A job or an outsider.
  struct Tenant {
    std::string user;
    std::optional<JobId> job;
    /// Of the card, booked. 0 for an outsider, and for a job that has strayed onto it.
    double part = 0;
    std::int64_t used_memory = 0;
  };

  /// "0", or "1:0" for a slice.
  std::string label;
  /// Empty and 0 for one that is only declared.
  std::string model;
  std::int64_t memory = 0;
  std::optional<std::int64_t> used_memory;
  std::optional<double> load;
  /// From 0 to 1.
  double booked = 0;
  /// "gone", "away", "paused", "taken" (by outsiders) or "being left". Empty if only bookings keep jobs off.
  std::string obstacle;
  std::vector<Tenant> tenants;
};

struct Node {
  struct Share {
    std::string user;
    Amounts booked;
    std::uint32_t jobs = 0;
  };

  std::string name;
  /// "up", "draining", "drained", "set-aside", "away" or "dead".
  std::string state;
  bool takes_jobs = false, is_in_contact = false;
  /// All that keeps jobs off it: "drained by alice: new disk".
  std::string hindrance;
  /// Present if it is an allocation on another cluster.
  std::optional<protocol::Tenancy> tenancy;
  /// `outside` is what outsiders cost the queue.
  Amounts total, booked, outside, free;
  /// By the jobs, now.
  Use used;
  /// By all other processes, now.
  double outside_cpus = 0;
  std::int64_t outside_memory = 0;
  double load_average = 0;
  std::uint32_t jobs = 0;
  /// By name.
  std::vector<Share> shares;
  std::vector<Card> cards;
  /// The largest first. Small and idle ones are left out.
  std::vector<Outsider> outsiders;
};

/// One that has processes.
struct Job {
  JobId id;
  std::string owner;
  /// Its DAG node's, or else its set's. Often empty.
  std::string name;
  /// Without the program's folder, and cut if long.
  std::string command;
  protocol::Phase phase = protocol::RUNNING;
  bool is_dag = false, is_interactive = false;
  /// Its DAG's driver, or 0.
  SetId parent = 0;
  /// What its owner should know: "its GPU has been idle for 25m".
  std::string warning;

  /// As it was booked. It is for all of a gang's slots together, as is `used`.
  Amounts requested;
  /// Of its cards, or of its shares of them. 0 is unknown.
  std::int64_t requested_gpu_memory = 0;
  std::optional<Duration> time_limit;
  Use used;

  std::vector<std::string> nodes;
  /// Labels, on the first of `nodes`.
  std::vector<std::string> cards;
  std::optional<Time> started_at;
  /// Over all of its runs.
  Duration run_time{};
};

struct Forecast {
  /// Absent if there is no telling.
  std::optional<Time> start;
  bool is_guess = false;
  /// Waiting cannot help.
  bool never = false;
  /// "it should start in about 25m (at 15:40)", or "it can start once that use ends". May be empty.
  std::string outlook;
};

struct Set {
  SetId id = 0;
  /// As commands print it: "12", or "12.0" for a set of one job.
  std::string label;
  std::string owner, name;
  /// Its first job's.
  std::string command;
  /// The liveliest that any job is in.
  protocol::Phase phase = protocol::WAITING;
  std::uint32_t job_count = 0;
  protocol::Counts counts;
  bool is_dag = false, is_interactive = false;
  SetId parent = 0;
  /// Jobs that have finished, of how many. For a DAG in the queue, nodes.
  std::uint32_t done = 0, total = 0;
  /// Of the job that `reason` tells of. Absent until it is known.
  std::optional<Amounts> requested;
  /// Of its first held job, or else of its first waiting one.
  std::string reason;
  /// Of its first running job that has one.
  std::string warning;
  /// For its first waiting job.
  Forecast forecast;
  Time submitted_at;
  std::optional<Time> finished_at;
};

/// One who has jobs in the queue.
struct User {
  std::string name;
  /// Over their sets in the queue, whose finished jobs count too.
  protocol::Counts counts;
  Amounts booked;
  Use used;
};

/// The pool at one moment.
struct Snapshot {
  Time at;
  /// The controller's machine, and its release.
  std::string host, version;
  /// Who is looking.
  std::string user;
  bool is_shared = false, is_cluster = false;
  /// Sentences on what keeps jobs from starting, such as a drain or a full disk.
  std::vector<std::string> standstills;

  /// Sums over the nodes, and over the users.
  Amounts total, booked, outside, free;
  Use used;
  protocol::Counts counts;
  /// In the queue.
  std::uint32_t sets = 0;

  /// As people count: node2 before node10.
  std::vector<Node> nodes;
  /// Outlets and their allocations, without routes.
  protocol::Overflow overflow;
  /// By name.
  std::vector<User> users;
  /// Every job that has processes, by id. A DAG's driver is one.
  std::vector<Job> running;

  /// An administrator's own jobs are only those of their name.
  bool is_own(const std::string& owner) const { return !is_shared || owner == user; }
};

template <typename Row>
struct Page {
  std::vector<Row> rows;
  /// On all pages. Absent where it would be costly to count.
  std::optional<std::uint64_t> total;
  bool has_more = false;
};

struct SetDetail {
  Set set;
  /// Of its first job.
  std::string directory, queue, submitted_on;
};

/// A run on one node. Short runs of a set that follow each other there make one span.
struct Span {
  /// The first of them.
  JobId job;
  std::uint32_t runs = 1;
  std::string owner;
  /// Its set's name, or else its command.
  std::string name;
  std::string node;
  std::vector<std::string> cards;
  /// On this node. For many runs it is what they had together, on average.
  Amounts booked;
  Time from;
  /// Absent while it runs.
  std::optional<Time> to;
  /// How the job has ended, or is now.
  protocol::Phase phase = protocol::RUNNING;
};

/// Live runs, and the last run of each job in the history.
struct Timeline {
  Time from, to;
  /// By their starts.
  std::vector<Span> spans;
  /// If present, runs that ended before this may be missing: they are still being read, or are too many.
  std::optional<Time> complete_since;
  /// The shortest spans, for which the query's limit had no room.
  std::uint64_t left_out = 0;
};

}  // namespace roost::overview
