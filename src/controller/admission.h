#pragma once

#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "model/time.h"
#include "protocol/client.pb.h"
#include "store/contents.h"

namespace roost::controller {

/// A submission that has been found sound, and has an id.
struct Admitted {
  store::Set set;
  std::vector<protocol::Stretch> stretches;
};

/// `first` gives the first id, the owner, the host and the time. Throws std::exception if any of the
/// submissions is malformed, or all of them are too much.
std::vector<Admitted> admit(protocol::Submit request, protocol::SetInfo first);

/// The keys of the latest submits, by which one that is sent again is known.
class SubmitKeys {
 public:
  explicit SubmitKeys(std::span<const store::SubmitKey> keys);

  /// Empty if the key is new.
  std::vector<SetId> sets_of(const std::string& key) const;
  void remember(const store::SubmitKey& key);

 private:
  using Sets = std::multimap<std::string, SetId>;
  Sets sets_;
  std::deque<Sets::iterator> oldest_first_;
};

}  // namespace roost::controller
