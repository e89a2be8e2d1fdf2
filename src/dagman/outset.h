#pragma once

#include "dag/progress.h"
#include "dagman/diary.h"
#include "dagman/pool_link.h"
#include "os/file.h"

namespace roost::dagman {

/// Where a driver begins.
struct Outset {
  /// On FILE.lock.
  os::File lock;
  dag::Progress progress;
  /// It carries on from a driver that did not reach the end.
  bool is_recovery = false;
};

/// Works that out from FILE.progress, the rescue files and the pool, and marks in `dag` what a rescue file
/// says. Throws if another driver has the DAG.
Outset find_outset(const dag::Options& options, dag::Dag& dag, const QueuedJob& driver, PoolLink& pool,
                   DebugLog& log);

}  // namespace roost::dagman
