#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "protocol/worker.pb.h"
#include "transfer/homecoming.h"

namespace roost::transfer {

/// Holds what another node sends to the places that the plan gives. The owner's own links are followed in the
/// part of a path that the plan names. In the rest they are followed only as far as they stay inside.
class Fence {
 public:
  Fence(const protocol::TransferPlan& plan, Return returns);

  /// The path to write to. Throws std::system_error for an output that has none.
  std::string admit(const std::string& name, const std::string& known_as, Item::Kind kind);

  /// Whether such a link may be made at a path that was admitted. One that led out, or changed the meaning of
  /// a path in the plan, would be a way for a later call to write or read elsewhere.
  bool may_link(const std::string& path, const std::string& target);

 private:
  /// A command line has no lists, so its words are what the plan names.
  Place as_named(const std::string& name) const;
  /// Without links, as far as it exists.
  const std::string& real(const std::string& folder);

  const protocol::TransferPlan& plan_;
  Destinations destinations_;
  std::set<std::string> words_;
  std::map<std::string, std::string> real_folders_;
  std::string latest_root_;
  /// The paths that the plan names, once a link has come.
  struct Named {
    std::vector<std::string> to_read, to_write;
  };
  std::optional<Named> named_;
};

/// Whether it can only mean something beneath a folder, as far as its text goes.
bool is_plain_name(const std::string& name);

}  // namespace roost::transfer
