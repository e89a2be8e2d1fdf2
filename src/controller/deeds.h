#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "protocol/client.pb.h"
#include "protocol/ranges.h"

namespace roost::controller {

/// What one request of an administrator's has done to other users' jobs, for the journal.
class Deeds {
 public:
  void add(const std::string& owner, const protocol::Range& jobs);

  /// One for each owner: "ada cancelled 3 jobs of bob's: 12.0-1 14.0".
  std::vector<std::string> lines(const std::string& actor, const protocol::Act& act) const;

 private:
  struct Changed {
    std::uint64_t jobs = 0;
    /// The first few.
    std::vector<protocol::Range> ranges;
    bool has_more = false;
  };
  std::map<std::string, Changed> by_owner_;
};

}  // namespace roost::controller
