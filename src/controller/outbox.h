#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ads/job_ads.h"
#include "protocol/worker.pb.h"

namespace roost::protocol {
class Notice;
}

namespace roost::controller {

/// Gathers the events of one commit into an entry for each log of each user.
class Outbox {
 public:
  explicit Outbox(std::uint64_t next_sequence) : next_sequence_{next_sequence} {}

  /// Logs each event for each of the jobs that have a log. Returns the entries that they went to.
  /// `writer` is as log_writer() gives it.
  std::vector<std::uint64_t> add(const std::string& writer, const ads::JobAds& ads,
                                 const protocol::Stretch& jobs, std::span<const protocol::Event> events,
                                 const std::string& submit_host);

  /// Adds an entry for its mail and one for its command, as far as it has those.
  void add(const std::string& writer, const protocol::Notice& notice);

  /// Takes over another outbox's entries, and returns their new numbers.
  std::vector<std::uint64_t> append(std::vector<protocol::LogEntry> entries);

  std::uint64_t next_sequence() const { return next_sequence_; }
  /// Of all the paths and notes that were ever added.
  std::size_t text_bytes() const { return text_bytes_; }
  std::vector<protocol::LogEntry> take();

 private:
  protocol::LogEntry& entry_for(const std::string& user, const std::string& path, std::uint32_t umask);

  std::uint64_t next_sequence_;
  std::size_t text_bytes_ = 0;
  std::vector<protocol::LogEntry> entries_;
  std::map<std::pair<std::string, std::string>, std::size_t> position_of_log_;
};

}  // namespace roost::controller
