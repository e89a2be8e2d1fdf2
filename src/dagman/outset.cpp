#include "dagman/outset.h"

#include <unistd.h>

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "dag/rescue.h"
#include "os/exists.h"
#include "os/lock.h"

namespace roost::dagman {
namespace {

os::File take_lock(const std::string& path) {
  std::optional<os::File> lock = os::try_lock_file(path);
  if (!lock) throw std::runtime_error{fmt::format("another driver is running this DAG, and holds {}", path)};
  const std::string text = fmt::format("PID = {}\n", ::getpid());
  if (::ftruncate(lock->fd(), 0) == 0) std::ignore = ::write(lock->fd(), text.data(), text.size());
  return std::move(*lock);
}

/// `roost retry` has queued the driver again, which forgets how its runs have ended.
bool is_retried(const protocol::JobRecord& driver) {
  return driver.completions() == 0 && driver.lost_in_a_row() == 0;
}

/// Adds the sets that a driver submitted and did not live to record. None can still be on its way: the pool
/// drops a submit whose caller has gone.
void adopt_unrecorded(dag::Progress& progress, const dag::Dag& dag, PoolLink& pool) {
  for (const NodeSet& set : pool.sets_after(progress.last_set, progress.driver)) {
    progress.last_set = set.info.id();
    const std::optional<NodeIndex> index = dag.find(set.node);
    if (!index) continue;
    dag::NodeProgress& node = progress.nodes[*index];
    node = {.status = NodeStatus::queued,
            .retry = set.retry,
            .set = set.info.id(),
            .jobs = set.info.job_count(),
            .pre_result = node.pre_result};
  }
}

/// Of the work of a driver that has left the queue, what has succeeded counts, and the rest is done again.
std::vector<dag::NodeProgress> salvage(dag::Progress earlier, const dag::Dag& dag, PoolLink& pool) {
  const std::optional<protocol::SetInfo> driver = pool.find_set(earlier.driver);
  const bool is_known = driver && driver->submitted_at() == earlier.submitted_at;
  if (is_known && driver->finished_at() == 0) {
    throw std::runtime_error{fmt::format(
        "job {}.0 is running this DAG, and is still in the queue. Release it, or remove it.", driver->id())};
  }
  if (is_known) adopt_unrecorded(earlier, dag, pool);
  const auto has_succeeded = [&](SetId id) {
    const std::optional<protocol::SetInfo> set = is_known ? pool.find_set(id) : std::nullopt;
    return set && set->counts().succeeded() == set->job_count();
  };
  for (NodeIndex index = 0; index < dag.nodes.size(); ++index) {
    dag::NodeProgress& node = earlier.nodes[index];
    const bool counts = node.status == NodeStatus::done || node.status == NodeStatus::post ||
                        (node.status == NodeStatus::queued && has_succeeded(node.set));
    if (!counts || dag.nodes[index].role != dag::Node::Role::job) node = {};
    if (!is_known) node.set = 0;
  }
  return std::move(earlier.nodes);
}

}  // namespace

Outset find_outset(const dag::Options& options, dag::Dag& dag, const QueuedJob& driver, PoolLink& pool,
                   DebugLog& log) {
  const dag::SideFiles files{options};
  const bool was_locked = os::exists(files.lock);
  Outset outset{take_lock(files.lock), dag::read_progress(dag::progress_path(options), dag)};
  dag::Progress& progress = outset.progress;
  const bool is_ours =
      progress.driver == driver.set.id() && progress.submitted_at == driver.set.submitted_at();

  if (is_ours && (progress.exit_status.value_or(0) == 0 || !is_retried(driver.record))) {
    outset.is_recovery = true;
  } else {
    const bool takes_over =
        progress.driver != 0 && !is_ours && (options.recovers || (was_locked && progress.exit_status != 0));
    // With the file deleted, the pool still knows what became of our jobs.
    const bool has_lost_file = progress.driver < driver.set.id() && driver.record.starts() > 1;
    std::vector<dag::NodeProgress> nodes =
        takes_over ? salvage(std::move(progress), dag, pool) : std::move(progress.nodes);
    if (!takes_over) std::ranges::fill(nodes, dag::NodeProgress{});
    progress = {.driver = driver.set.id(),
                .submitted_at = driver.set.submitted_at(),
                .started_at = to_millis(current_time()),
                .starting_point = dag::starting_point(options, dag.settings),
                .last_set = has_lost_file ? driver.set.id() : pool.last_set(),
                .nodes = std::move(nodes)};
    if (options.rescue_from > 0) dag::retire_rescue_files(options, options.rescue_from);
    outset.is_recovery = takes_over;
  }
  const SetId last_recorded = progress.last_set;
  adopt_unrecorded(progress, dag, pool);
  outset.is_recovery = outset.is_recovery || progress.last_set != last_recorded;
  if (!outset.is_recovery) std::ignore = ::truncate(files.nodes_log.c_str(), 0);

  const std::string& start = progress.starting_point;
  if (!start.empty() && (!is_ours || os::exists(start))) {
    log.say(DebugLog::normal, fmt::format("Found rescue DAG; running {} in combination with normal DAG file\n"
                                          "USING RESCUE DAG {}",
                                          start, start));
    dag::resume(dag, start);
  }
  return outset;
}

}  // namespace roost::dagman
