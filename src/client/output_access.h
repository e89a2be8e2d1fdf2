#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "client/pool.h"
#include "os/file.h"
#include "os/identity.h"

namespace roost::client {

/// The right to read the files that a job writes. Their paths are the owner's to choose, so a link among them
/// must not lead anywhere that the owner could not go. Root therefore opens them with the owner's ids, which
/// also suits NFS that squashes root. Another administrator can only use their own, and is given only files
/// that belong to the owner.
class OutputAccess {
 public:
  /// For the caller's own files.
  OutputAccess() = default;
  /// Throws unless the caller owns the set or is an administrator.
  OutputAccess(const Caller& caller, const protocol::SetInfo& set);

  bool is_another_users() const { return owner_.has_value(); }

  /// Never waits, as opening a named pipe would. What is not a regular file is good only for fstat(2).
  /// Returns no file if there is none, and throws for any other failure.
  os::File open(const std::string& path) const;

 private:
  std::optional<os::Account> owner_;
  std::vector<gid_t> groups_;
};

}  // namespace roost::client
