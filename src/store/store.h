#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "protocol/client.pb.h"
#include "store/ballast.h"
#include "store/contents.h"
#include "store/database.h"

namespace roost::store {

/// Raised with each change of the tables, or of a stored message's meaning, together with a migration.
inline constexpr std::int64_t format_version = 1;

/// Some of one user's entries that may not have reached their logs, with a doubtful mark for each log.
struct OutboxPage {
  protocol::LogOrder order;
  bool is_last = true;
};

/// What a backup holds beside the store, by name.
using Enclosures = std::map<std::string, std::string>;

/// The pool's state on disk. Every call blocks, and one thread at a time may use it.
class Store {
 public:
  /// Makes the store if there is none, and locks it. A store of a later format is refused untouched.
  /// This and every other call may throw Damaged.
  explicit Store(const std::string& path);

  /// The machine that last ran the pool; empty for a new store.
  std::string host();
  /// That machine's runs, and its drain, become this one's. A member of this name is one no longer.
  void move_to(const std::string& host);

  Recovered recover();

  /// Returns when the changes are on disk. After a failure, DiskFull or any other, the store is as it was.
  void commit(const Changes& changes);
  /// The same, but it gives up as much of the ballast as it needs. After DiskFull, none is left.
  void commit_on_full_disk(const Changes& changes);
  bool has_ballast() const { return !ballast_.is_empty(); }
  /// Takes the ballast back. Throws DiskFull unless the disk then has room for some commits.
  void check_room() const;

  /// While the finished sets have more jobs than this, or more bytes than go with so many, each commit
  /// forgets a little: the oldest set of whoever has most. Spared are the one of each user's that finished
  /// last, and those that a set in the queue depends on. 0 is no limit.
  void limit_history(std::uint64_t most_jobs);
  /// Whether a commit with no changes would have such work to do, or space to give back.
  bool is_forgetting() const { return is_forgetting_ || is_shrinking_; }

  protocol::Sets list_sets(const protocol::ListSets& request);
  protocol::StoredSets get_submissions(const protocol::GetSubmissions& request);
  protocol::JobPage list_history(const protocol::ListJobs& request);
  /// The ledger, together with the charges of runs that have yet to end.
  protocol::UsagePage sum_usage(const protocol::GetUsage& request, std::span<const protocol::Charge> live);
  /// Of the job's runs that have ended.
  protocol::Traces list_traces(const protocol::GetTraces& request);
  protocol::RunPage list_runs(const protocol::ListRuns& request);

  /// The selected sets that exist, each with those rows of its history that are in one of the phases, from
  /// its first selected job to its last.
  std::vector<Recalled> recall(const protocol::Selection& selection, std::span<const protocol::Phase> phases);
  /// Likewise, in the phases that it asks for.
  std::vector<Recalled> recall(const protocol::Act& retry);

  /// Those of the sets that exist, each with its jobs that failed or were cancelled.
  std::vector<Recalled> outcomes(std::span<const SetId> sets);

  std::vector<std::string> outbox_users();
  /// The user's entries after that sequence number, in order, until they come to `enough_bytes`.
  OutboxPage outbox(const std::string& user, std::uint64_t after, std::size_t enough_bytes);

  /// Writes a backup at the path, or else throws and leaves nothing there.
  void back_up(const std::string& path, const Enclosures& enclosures);
  /// Notes that the pool has moved, and how this machine may follow it. No backup has that note.
  void depart(const protocol::Join& destination);
  std::optional<protocol::Join> departure();
  /// These two are for a restore. Unlike move_to(), the first leaves the earlier host its runs.
  void set_host(const std::string& host);
  void rename_log_writers(const std::function<std::string(const std::string&)>& new_name);

 private:
  void write(const Changes& changes);
  void write_outbox(const Changes& changes);
  void write_usage(const Changes& changes);
  /// Returns whether there may be more.
  bool forget_some();
  bool has_pages_to_spare();
  void give_back_some_pages();

  std::string path_;
  Ballast ballast_;
  Database database_;
  std::int64_t most_history_jobs_ = 0;
  bool is_forgetting_ = false, is_shrinking_ = false;
};

}  // namespace roost::store
