#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "model/ids.h"
#include "model/time.h"
#include "store/contents.h"

namespace roost::controller {

/// Keeps the traces of live runs. It does something only when there is news of one, so a quiet job costs
/// nothing.
class Tracer {
 public:
  /// The supervisor, or the watcher of the cards.
  enum class Source { report, sighting };

  explicit Tracer(std::vector<protocol::Trace> saved);

  /// Call once the record has the news of that rank. Returns whether its trace should now be saved.
  bool note(JobId id, const protocol::JobRecord& record, int rank, Source source, Time now);
  /// For a job whose last rank has just ended.
  void end(const protocol::Stretch& job);
  /// Returns whether any had changed since it was last saved.
  bool save_all();

  /// Of the job's live run, up to now.
  std::optional<protocol::Trace> so_far(JobId id, Time now) const;
  void take_changes(store::Changes& changes);

 private:
  struct Live {
    protocol::Trace trace;
    /// Of all ranks, as they last said.
    std::int64_t memory_kib = 0, gpu_memory_mib = 0;
    std::optional<Time> saved_at;
    bool is_saved = false;
  };

  std::map<JobId, Live> live_;
  std::set<JobId> to_save_;
  std::vector<protocol::Trace> ended_;
};

}  // namespace roost::controller
