#pragma once

#include <map>
#include <string>

#include "watch/card_watch.h"
#include "watch/census.h"
#include "watch/watch.pb.h"

namespace roost::watch {

/// Makes sightings of what the driver and /proc show.
class Watcher {
 public:
  explicit Watcher(ProcessTable table) : table_{std::move(table)} {}

  /// `now` is an uptime.
  Report look(const Look& look, const Reading& reading, const Forebears& forebears, Duration now);

 private:
  struct Suspect {
    protocol::Outsider outsider;
    std::vector<Streak> streaks;
  };
  using Suspects = std::map<pid_t, Suspect>;

  void count_processes(const Scene& scene);
  Suspects look_at_cards(const Scene& scene, const Reading& reading, protocol::Sighting& sighting);
  void add_from_census(Duration grace, Suspects& suspects) const;
  void name(const Scene& scene, pid_t pid, Suspect suspect, Report& report);
  const std::string& user_name(uid_t user);

  ProcessTable table_;
  Census census_;
  /// When the last count was, and how long the next must wait on account of its cost.
  std::optional<Duration> counted_at_;
  Duration rest_{};
  std::map<std::string, CardWatch> cards_;
  std::map<uid_t, std::string> user_names_;
  std::int64_t last_at_ = 0;
};

/// Answers the daemon on this socket until it hangs up.
void serve(int socket);

}  // namespace roost::watch
