#pragma once

#include <optional>
#include <string>

#include "config/home.h"
#include "protocol/client.pb.h"
#include "store/store.h"

namespace roost::daemon {

/// What a backup holds beside the store.
struct Belongings {
  /// Reads them from the home. Throws if roost.conf is broken.
  static Belongings gather(const Home& home, protocol::Node node, std::string pin);
  static Belongings unwrap(store::Enclosures enclosures);
  store::Enclosures wrap() const;

  /// The controller's own machine.
  protocol::Node node;
  /// See place_of().
  std::string place;
  std::int64_t taken_at = 0;
  /// The key and certificate that sign nodes' certificates, and its pin. Empty if it never listened.
  std::string authority, pin;
  /// roost.conf, and a plain line for each setting that is the pool's, from whichever file.
  std::string settings, pool_settings;
  /// The text of NODES_FILE.
  std::string nodes;
  /// Present if the pool moves: how the old controller's machine will ask to become a node.
  std::optional<protocol::Join> departure;
};

/// Tells a home from every other, even from one whose node has the same name.
std::string place_of(const Home& home);
std::string authority_file(const Home& home);
/// The path of NODES_FILE. Empty without that setting.
std::string nodes_file(const Home& home);

/// Where a backup waits for the command that asked for it.
std::string backup_file(const Home& home, std::uint64_t caller);
void remove_backup_files(const Home& home);

}  // namespace roost::daemon
