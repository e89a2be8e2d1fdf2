#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/job.pb.h"
#include "protocol/policy.pb.h"

// What the controller's NODES_FILE makes of nodes, and the properties by which jobs and queues choose them.
namespace roost::ads {

inline constexpr const char* node_properties = "NodeProperties";
/// Every node with a card has it.
inline constexpr std::string_view gpu_property = "gpu";

class NodeList {
 public:
  explicit NodeList(const protocol::Policy& policy);

  /// By its short or its full name, in either case. Null if it is not listed.
  const protocol::ListedNode* find(std::string_view name) const;
  /// The node with the counts and properties of its line, if it has one.
  protocol::Node applied_to(protocol::Node node) const;

 private:
  /// By short name in lower case.
  std::multimap<std::string, protocol::ListedNode> lines_;
};

/// What a node that has yet to join should be.
protocol::Node expected_node(const protocol::ListedNode& line);

/// Each once, whatever its case.
std::vector<std::string> properties_of(const protocol::Node& node);
bool has_property(const std::vector<std::string>& properties, std::string_view wanted);

/// Whether the queue's jobs may run there.
bool is_in_queue(const protocol::Node& node, const protocol::Queue& queue);

}  // namespace roost::ads
