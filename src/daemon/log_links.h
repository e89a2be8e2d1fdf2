#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "daemon/committer.h"
#include "daemon/log_link.h"

namespace roost::daemon {

/// A LogLink for each user of a shared pool. A personal pool has one, whatever its owner has been called.
class LogLinks {
 public:
  LogLinks(LogLink::Surroundings surroundings, bool is_shared,
           std::span<const std::string> users_with_leftovers);

  const LogLink& of(const std::string& user) const;

  /// Whether they need a batch, even with nothing else in it.
  bool want_pages() const;
  bool have_marks() const;
  /// Adds the marks, if it may write, and asks for pages.
  void prepare(Batch& batch, bool may_write);
  /// For the same batch, once it is committed.
  void take(Batch& batch, Time now);

  void try_again();
  /// Lets the workers finish and leave. Returns whether they have, or have had long enough.
  bool wind_up();

 private:
  LogLink& link_for(const std::string& user);

  LogLink::Surroundings surroundings_;
  bool is_shared_, is_winding_up_ = false;
  std::map<std::string, LogLink> links_;
  /// Stands for users who have logged nothing.
  LogLink blank_;
  Timer patience_;
};

}  // namespace roost::daemon
