#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "dialects/torque/listed_jobs.h"
#include "dialects/torque/status_text.h"

// The queues and the pool in the terms of Torque's queue and server attributes.
namespace roost::torque {

/// How many jobs are in each state, with each task of an array as one.
class StateCounts {
 public:
  void add(char state, std::uint64_t jobs);
  /// The jobs that are in any of these states.
  std::uint64_t in(std::string_view states) const;
  std::uint64_t total() const;

 private:
  std::array<std::uint64_t, 'Z' - 'A' + 1> jobs_{};
};

class Census {
 public:
  explicit Census(const Server& server);

  /// Those of roost.conf; and the default queue, if it is the only one or has jobs.
  std::vector<std::string> queues() const;
  StateCounts of_queue(std::string_view queue) const;
  const StateCounts& of_server() const { return all_; }

 private:
  std::string key_of(std::string_view queue) const;

  const Server& server_;
  std::map<std::string, StateCounts> by_queue_;
  StateCounts all_;
};

/// What an administrator would have set, which is what `qmgr` prints.
Attributes queue_settings(const Server& server, std::string_view name);
Attributes server_settings(const Server& server);

/// Those, and what can only be read.
Attributes queue_attributes(const Server& server, std::string_view queue, const StateCounts& jobs);
Attributes server_attributes(const Server& server, const StateCounts& jobs);

}  // namespace roost::torque
