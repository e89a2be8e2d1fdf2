#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "daemon/committer.h"
#include "daemon/log_link.h"

namespace roost::daemon {

/// The parts of what controller::log_writer makes.
struct LogWriter {
  static LogWriter parse(const std::string& writer);
  /// Empty for this machine.
  std::string node;
  std::string user;
};

/// A LogLink for each user on each submit host. In a personal pool the user is left out, so that it does not
/// matter what its owner has been called.
class LogLinks {
 public:
  LogLinks(LogLink::Surroundings surroundings, bool is_shared,
           std::span<const std::string> users_with_leftovers);

  /// For the machine that they ask from.
  const LogLink& of(const controller::Asker& asker) const;
  /// As a LogLink's, over all the user's submit hosts. The second leaves out those that are away.
  std::uint64_t last_entry(const std::string& user) const;
  std::optional<Time> pending_since(const std::string& user, std::uint64_t entry) const;

  /// Whether they need a batch, even with nothing else in it.
  bool want_pages() const;
  bool have_marks() const;
  /// Adds the marks, if it may write, and asks for pages.
  void prepare(Batch& batch, bool may_write);
  /// For the same batch, once it is committed.
  void take(Batch& batch, Time now);

  void try_again();
  /// For a node that has come within reach, or been given up.
  void try_again_on(const std::string& node);
  /// Lets the workers finish and leave. Returns whether they have, or have had long enough.
  bool wind_up();

 private:
  LogLink& link_for(const std::string& writer, bool has_leftovers = false);
  std::span<const LogLink* const> links_of(const std::string& user) const;

  LogLink::Surroundings surroundings_;
  bool is_shared_, is_winding_up_ = false;
  std::map<std::string, LogLink> links_;
  std::map<std::string, std::vector<const LogLink*>> by_user_;
  /// Stands for users who have logged nothing.
  LogLink blank_;
  Timer patience_;
};

}  // namespace roost::daemon
