#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dag/options.h"
#include "dagman/diary.h"
#include "dagman/plan.h"
#include "dagman/pool_link.h"

namespace roost::dagman {

/// Pictures of the whole DAG: the driver's attributes, the table in FILE.dagman.out, the NODE_STATUS_FILE,
/// the DOT file and FILE.metrics. They are paced, so that a large DAG spends little of its time on them.
class Reports {
 public:
  Reports(const dag::Options& options, const dag::Dag& dag, const Plan& plan, PoolLink& pool, Diary& diary,
          DebugLog& log);

  void note_change();
  /// Makes those that are due, and returns when the next is.
  std::optional<Time> update(Time now);
  /// `parent` is the driver of the DAG of which this is a node, or 0.
  void finish(SetId parent, Time now);

 private:
  struct Pace {
    Time next;
    bool is_stale = true;

    /// Returns when there will be more to do, if it knows.
    template <typename Report>
    std::optional<Time> keep(Time now, Duration interval, const Report& report);
  };
  using Attributes = std::vector<std::pair<std::string, std::int64_t>>;

  void publish_counts(Time now);
  void write_statuses(Time now);
  void write_dot();
  void write_metrics(SetId parent, Time now);
  void write(const std::string& path, std::string_view text);

  const dag::Options& options_;
  const dag::Dag& dag_;
  const Plan& plan_;
  PoolLink& pool_;
  Diary& diary_;
  DebugLog& log_;
  Pace counts_, statuses_, dot_;
  Attributes published_;
  std::uint32_t dot_number_ = 0;
};

}  // namespace roost::dagman
