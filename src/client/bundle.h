#pragma once

#include <memory>
#include <vector>

#include "client/pool.h"
#include "macro/diagnostic.h"
#include "model/ids.h"
#include "submit/description.h"

namespace roost::client {

/// The sets of many submit files, one of each, which are queued by one request and one commit.
class Bundle {
 public:
  struct Added {
    std::vector<macro::Diagnostic> warnings;
    std::shared_ptr<const protocol::Submission> submission;
    std::uint32_t jobs = 0;
  };

  explicit Bundle(Pool& pool);

  const protocol::PoolInfo& pool() const { return info_; }
  std::size_t bytes() const { return bytes_; }

  /// Throws what is wrong with this one, and leaves it out.
  Added add(const submit::Description& description, SetId parent);
  /// In the order in which they were added.
  protocol::Sets send();

 private:
  Pool& pool_;
  protocol::PoolInfo info_;
  protocol::Request request_;
  std::size_t bytes_ = 0;
  bool wants_gpus_ = false;
};

}  // namespace roost::client
