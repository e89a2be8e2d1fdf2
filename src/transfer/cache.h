#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "os/file.h"
#include "protocol/worker.pb.h"
#include "transfer/wire.pb.h"

namespace roost::transfer {

/// A node's copies of one set's inputs, by their versions. Runs get copies of those in turn, so none can harm
/// another. It only saves traffic, so its troubles are nobody's failure.
class InputCache {
 public:
  explicit InputCache(const protocol::TransferPlan& plan);

  bool exists() const;
  /// No file if it has none.
  os::File find(const wire::Entry& input) const;

  /// Of runs that start together, the one that gets an input's claim fetches it. All small files have one
  /// claim.
  bool try_claim(const wire::Entry& input);
  /// Gives up all claims, and blocks until nobody has that one.
  void wait_for(const wire::Entry& input);
  void release(const wire::Entry& input);
  static std::uint64_t claim_of(const wire::Entry& input);

  /// What an input counts for. Empty files use up a disk too.
  static std::uint64_t weight_of(const wire::Entry& input);
  /// Clears out what has gone unused for longest, so that a user's inputs take no more than a quarter of the
  /// space that would be free without them. Then keep() takes inputs for as long as they fit.
  void make_room(std::uint64_t weight);
  void keep(const wire::Entry& input, const std::string& path);

  /// For when the set has no more runs to start here. Other sets may have left something stale too.
  void drop();

 private:
  std::string path_of(const wire::Entry& input) const;
  bool lock(std::uint64_t claim, int command, short type);

  std::string root_, folder_;
  std::uint64_t salt_;
  os::File claims_;
  std::set<std::uint64_t> held_;
  std::uint64_t room_ = 0;
};

}  // namespace roost::transfer
