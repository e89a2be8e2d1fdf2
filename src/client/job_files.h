#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "client/output_access.h"
#include "client/pool.h"
#include "client/tail.h"
#include "protocol/staging.h"

namespace roost::client {

/// The files that a job writes, wherever they are now: here, on its submit host, or still on its run's node.
/// Its sources must not outlive it.
class JobFiles {
 public:
  /// Throws unless the caller may read them. `describe` is called only in a cluster.
  JobFiles(Pool& pool, const protocol::SetInfo& set, const protocol::JobRecord& record,
           const std::function<const protocol::PoolInfo&()>& describe);
  JobFiles(const JobFiles&) = delete;
  JobFiles& operator=(const JobFiles&) = delete;
  ~JobFiles();

  void note(const protocol::JobRecord& record);

  /// What is at `path` on the submit host, and after that what the run has yet to bring there. So each byte
  /// has one offset, before it comes home and after.
  Source stream(protocol::Stream stream, const std::string& path);
  /// A file in the folder that the job works in now. `folder` is its own, on the submit host.
  Source file(const std::string& name, const std::string& folder);

  /// Why some are out of reach for now. Empty if none is.
  std::string trouble() const;

 private:
  class FarSide;

  Source at_home(const std::string& path);

  OutputAccess access_;
  std::string calls_socket_, owner_, this_node_;
  protocol::Run run_;
  bool is_live_ = false;
  /// The first is absent if this is the submit host, and the second unless a run is live.
  std::unique_ptr<FarSide> home_, node_;
  std::vector<std::shared_ptr<FarSide>> others_;
};

}  // namespace roost::client
