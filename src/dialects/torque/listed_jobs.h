#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "dialects/posix/listing.h"
#include "dialects/torque/ids.h"

// The jobs that Torque's server would know: those in the queue, and those that have finished lately.
namespace roost::torque {

/// The pool, as it was when a command began.
struct Server {
  explicit Server(client::Pool& of);

  const std::string& name() const { return server_name(info); }
  std::chrono::seconds keep_completed() const;

  /// The queue of the jobs that name none.
  std::string default_queue() const;
  /// Null if roost.conf has none of this name.
  const protocol::Queue* find_queue(std::string_view queue) const;
  bool has_queue(std::string_view queue) const;
  /// Whether it is the name that listings give to the jobs outside all of roost.conf's queues.
  bool means_no_queue(std::string_view queue) const;
  /// While roost.conf defines no queues, all names mean the same one.
  bool is_same_queue(std::string_view a, std::string_view b) const;

  client::Pool& pool;
  protocol::PoolInfo info;
  /// By the controller's clock.
  std::int64_t now_ms;
};

/// A job, a task of an array, or the summary of an array. It is valid during the visit only.
struct ListedJob {
  const Server& server;
  /// For a summary: that of the tasks whose state it shows.
  const posix::Row& row;
  Id id;
  /// One of Q, H, W, R, S, E and C.
  char state;
  /// Null unless it waits, and the query asked.
  const protocol::Explanation* why_it_waits;

  bool is_summary() const { return id.is_array && !id.task; }
  /// Whether the record's latest run is what the job is doing, or how it ended.
  bool shows_run() const;
  std::string name() const;
  std::string queue() const;
};

/// `name[@host]`, where the host may begin with `*`.
struct UserPattern {
  std::string name, host;
};
/// Reads the list of `-u`. Throws UsageError.
std::vector<UserPattern> parse_users(std::string_view list);

/// What is empty in it restricts nothing.
struct JobQuery {
  protocol::Selection selection;
  std::string queue;
  std::vector<UserPattern> users;
  std::string states;
  /// Otherwise an array has one summary.
  bool lists_tasks = false;
  bool explains_waits = false;
  /// Those of the jobs' ads that the visitor reads.
  std::vector<std::string> attributes;
};

/// The texts that `describe` gives, in the order of the jobs' ids. It leaves a job out by giving none.
std::vector<std::string> describe_jobs(const Server& server, const JobQuery& query,
                                       const std::function<std::string(const ListedJob&)>& describe);

/// Visits the first job of each row, which stands for `row.count` of them, in no order.
void for_each_listed_row(const Server& server, const JobQuery& query,
                         const std::function<void(const ListedJob&)>& visit);

}  // namespace roost::torque
