#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "agent/node.h"
#include "config/home.h"
#include "model/time.h"
#include "protocol/job.pb.h"
#include "protocol/policy.pb.h"

namespace roost::daemon {

/// What roost.conf makes of the pool and of this machine.
struct Configured {
  protocol::Policy policy;
  protocol::Node node;
  config::OutsiderRules outsiders;
  /// Ready to print.
  std::string warnings;
  /// Unless DISK is set: the free space that the node was given, and how to describe it with what is free
  /// now.
  std::int64_t free_disk_kib = 0;
  std::function<protocol::Node()> describe_again;
  /// If not, the node offers whatever cards the driver shows.
  bool declares_cards = false;
  /// `host:port`, or empty. See config/address.h.
  std::string listen;
};

/// Throws, with a message that is ready to print, if the file is broken.
Configured configure(const Home& home, const agent::Machine& machine, Time up_since);

/// What roost.conf calls this machine now. Throws as configure() does.
std::string read_node_name(const Home& home);

/// The warnings that configure() would give, and throws as it does. Changes nothing.
std::string check_settings(const Home& home);

}  // namespace roost::daemon
