#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/home.h"
#include "protocol/notice.pb.h"

namespace roost::notify {

/// What users' files add to a notice. All of it may be missing.
struct Details {
  /// A DAG's: "12 nodes: 1 failed, 11 succeeded", and its file.
  std::string nodes, dag_file;
  struct Node {
    std::string name, state, reason;
  };
  std::vector<Node> troubled_nodes;
  std::size_t troubled_node_count = 0;
  /// The last lines of files, by path.
  std::map<std::string, std::vector<std::string>> endings;
};

/// It gives up after a while, since a file may be on a mount that hangs.
Details look_up(const Home& home, const protocol::Notice& notice);

/// The file that is most likely to say why the job failed. May be empty.
const std::string& telling_file(const protocol::Notice::Job& job);

}  // namespace roost::notify
