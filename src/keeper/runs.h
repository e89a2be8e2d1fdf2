#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "keeper/crew.h"
#include "launch/launch.pb.h"

namespace roost::keeper {

/// Every run that has a record: ours, those of earlier keepers, and those that have ended but are not yet
/// forgotten.
class Runs {
 public:
  /// Finds the records in the folder.
  Runs(std::string folder, const Host& host, Crew& crew);

  void launch(launch::Launch launch);
  void control(const launch::Control& order);
  void kill_all();
  void drop_standbys() { standbys_.clear(); }

  /// Takes in what has happened: progress, ended supervisors, and the processes that dead ones left.
  void update();

  /// How soon update must be called although no descriptor is readable.
  std::optional<std::chrono::milliseconds> poll_interval() const;

  /// Whether any run depends on this process staying: to clean up if its supervisor dies, or to start the
  /// daemon again for it.
  bool need_keeper() const;

  launch::Report everything() const;
  /// What has changed since the last call.
  launch::Report take_news();
  /// While one run follows another, and enough more stand by, the news is gathered for a moment.
  bool is_news_due() const { return news_due_ && *news_due_ <= std::chrono::steady_clock::now(); }

  /// Puts on disk the outcomes that no daemon is there to commit, or that one has long failed to, as a node's
  /// that is cut off from its controller.
  void sync_ended(bool has_daemon);

 private:
  struct Run {
    enum { child, adopted, orphaned, ended } standing = child;
    pid_t supervisor = 0;
    launch::RunState state;
    std::string warrant;
    bool is_synced = false;
    std::chrono::steady_clock::time_point reported_at;
  };

  std::string path_of(std::uint64_t id) const;
  launch::RunRecord record_of(std::uint64_t id) const;
  RecordFile new_record(std::uint64_t id);
  void start(const launch::Launch& launch);
  void take_progress(const launch::RunState& state);
  void forget(std::uint64_t id);
  void adopt(std::uint64_t id);
  void check_adopted(Run& run);
  void collect(Run& run);
  void bury(Run& run);
  void clear_up(const launch::RunRecord& record);
  bool kill_strays() const;
  void report(Run& run, const launch::RunState& state);

  std::string folder_;
  const Host& host_;
  Crew& crew_;
  std::map<std::uint64_t, Run> runs_;
  /// Forgotten runs whose files wait for new ones: on ext4, to make and delete a file costs a fourth of a
  /// short job.
  std::set<std::uint64_t> spares_;
  /// By the run that each is to follow.
  std::map<std::uint64_t, launch::Launch> standbys_;
  launch::Report news_;
  std::optional<std::chrono::steady_clock::time_point> news_due_;
};

}  // namespace roost::keeper
