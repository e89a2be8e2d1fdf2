#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engines/shell.h"
#include "protocol/voyage.pb.h"

namespace roost::engines {

/// A person's private folder on the cluster. Its outlets share the agent, under a name that follows from its
/// contents, and each allocation has some files TAG-ID.*. Failures are thrown as std::runtime_error.
class Depot {
 public:
  Depot(Shell& shell, const protocol::Outlet& outlet) : shell_{shell}, outlet_{outlet} {}

  /// The whole path that a new outlet's depot would have: in the folder that is wished for, if any.
  static std::string locate(Shell& shell, std::string_view wish);

  /// Runs the script in the folder, which it makes if need be.
  Outcome run(std::string_view script, std::string_view input = {});

  /// Uploads the agent, unless it is there already.
  void stock_agent();
  /// Its name in the folder, once it is stocked.
  const std::string& agent() const { return agent_; }
  std::int64_t agent_kib() const;

  std::string file_of(std::uint64_t allocation, std::string_view extension) const;
  void store(const protocol::Ticket& ticket);

  /// Removes an allocation's files. Returns the end of what its job printed.
  std::string sweep(std::uint64_t allocation);
  /// Removes the outlet's files, and the agent if no other outlet has used the folder.
  void abandon();

 private:
  std::string local_agent() const;
  void upload(const std::string& name, std::string_view bytes, std::string_view mode);

  Shell& shell_;
  const protocol::Outlet& outlet_;
  std::string agent_;
};

}  // namespace roost::engines
