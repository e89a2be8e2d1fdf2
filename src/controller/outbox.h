#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "ads/job_ads.h"
#include "protocol/worker.pb.h"

namespace roost::controller {

/// Gathers the events of one commit into an entry for each log.
class Outbox {
 public:
  explicit Outbox(std::uint64_t next_sequence) : next_sequence_{next_sequence} {}

  /// Logs each event for each of the jobs that have a log. Returns the entries that they went to.
  std::vector<std::uint64_t> add(const ads::JobAds& ads, const protocol::Stretch& jobs,
                                 std::span<const protocol::Event> events, const std::string& host);

  std::uint64_t next_sequence() const { return next_sequence_; }
  std::vector<protocol::LogEntry> take();

 private:
  protocol::LogEntry& entry_for(const std::string& path, std::uint32_t umask);

  std::uint64_t next_sequence_;
  std::vector<protocol::LogEntry> entries_;
  std::map<std::string, std::size_t> position_of_path_;
};

}  // namespace roost::controller
