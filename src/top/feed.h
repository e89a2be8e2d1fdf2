#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "top/listing.h"

namespace roost::top {

Reading read_pool(overview::Viewer& viewer, const overview::SetQuery& query);

/// Reads the pool again and again on a thread of its own, so that keys work while the daemon hangs. For the
/// same reason, nothing ever waits for that thread.
class Feed {
 public:
  Feed(Home home, overview::SetQuery query, std::chrono::seconds interval);
  Feed(const Feed&) = delete;
  ~Feed();

  /// Another query is answered at once.
  void ask(const overview::SetQuery& query);
  /// After a change of our own.
  void refresh();

  /// Becomes readable when there is news.
  int descriptor() const;
  std::optional<Reading> take();
  /// Why the latest reading is out of date. Empty if it is not.
  std::string trouble() const;
  /// Whether the latest call failed, as opposed to being slow.
  bool has_failed() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace roost::top
