#pragma once

#include <span>
#include <string>
#include <vector>

#include "protocol/client.pb.h"
#include "store/contents.h"
#include "store/database.h"

namespace roost::store {

/// Raised with each change of the tables, or of a stored message's meaning, together with a migration.
inline constexpr std::int64_t format_version = 1;

/// The pool's state on disk. Every call blocks, and one thread at a time may use it.
class Store {
 public:
  /// Makes the store if there is none, and locks it. A store of a later format is refused untouched.
  explicit Store(const std::string& path);

  /// The machine that last ran the pool; empty for a new store.
  std::string host();
  void set_host(const std::string& host);

  Recovered recover();

  /// Returns when the changes are on disk. After a failure the store is as it was, and must be opened anew.
  void commit(const Changes& changes);

  protocol::Sets list_sets(const protocol::ListSets& request);
  protocol::StoredSets get_submissions(const protocol::GetSubmissions& request);
  protocol::JobPage list_history(const protocol::ListJobs& request);

  /// The selected sets that exist, each with those rows of its history that are in one of the phases.
  std::vector<Recalled> recall(const protocol::Selection& selection, std::span<const protocol::Phase> phases);

  /// Those of the sets that exist, each with its jobs that failed or were cancelled.
  std::vector<Recalled> outcomes(std::span<const SetId> sets);

  /// All that may not have reached the logs yet.
  protocol::LogOrder outbox();

 private:
  Database database_;
};

}  // namespace roost::store
