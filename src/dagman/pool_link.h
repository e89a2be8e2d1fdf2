#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "classad/ad.h"
#include "client/pool.h"
#include "dagman/census.h"
#include "os/file.h"
#include "os/frames.h"

namespace roost::dagman {

/// A job in the queue.
struct QueuedJob {
  protocol::SetInfo set;
  protocol::JobRecord record;
  classad::Ad ad;
};

/// A set that a driver has submitted.
struct NodeSet {
  protocol::SetInfo info;
  std::string node;
  std::uint32_t retry = 0;
};

/// The driver's dealings with the pool. They outlast any outage, but start no pool that was stopped on
/// purpose.
class PoolLink {
 public:
  using Complain = std::function<void(const std::string&)>;
  PoolLink(SetId driver, Complain complain);

  /// Tries once, and returns what went wrong, if anything did.
  std::optional<std::string> attempt(const std::function<void(client::Pool&)>& work);

  std::optional<QueuedJob> find_job(SetId set);
  std::optional<protocol::SetInfo> find_set(SetId set);
  SetId last_set();
  /// The driver's children after this one, finished or not, in order.
  std::vector<NodeSet> sets_after(SetId last_known, SetId driver);
  void remove(const std::vector<SetId>& sets, const std::string& reason);
  /// Of the driver's own job. Returns whether the pool took them.
  bool edit(const std::vector<std::pair<std::string, std::int64_t>>& attributes);

  /// Becomes readable when there is news of the driver or its children. There is some at once.
  int news_socket();
  /// Blocks. After a gap, it is all that there is to know of the driver and the census's jobs.
  std::vector<protocol::Stretch> take_news(const Census& census);

 private:
  /// Tries until it works.
  void insist(const std::function<void(client::Pool&)>& work);
  void await_return();
  void ask_for_news();
  std::vector<protocol::Stretch> list_jobs(const Census& census);

  SetId driver_;
  Complain complain_;
  Home home_ = Home::locate();
  std::optional<client::Pool> pool_;
  os::File news_socket_;
  os::FrameReader news_reader_;
};

}  // namespace roost::dagman
