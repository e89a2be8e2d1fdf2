#pragma once

#include <cstdint>
#include <set>
#include <utility>

#include "model/ids.h"
#include "store/contents.h"

namespace roost::controller {

/// What a controller that took over from the store at this moment would know.
class Settled {
 public:
  /// Some jobs of the set have begun to wait, or wait in another form.
  void note_change(SetId set) { changed_.insert(set); }

  /// For the changes that are about to be committed. Sets some run ids aside in them.
  void add_to(store::Changes& changes) {
    being_stored_.merge(std::exchange(changed_, {}));
    if (changes.counters) runs_being_set_aside_ = changes.counters->next_run += runs_ahead;
  }

  void note_commit() {
    being_stored_.clear();
    runs_set_aside_ = runs_being_set_aside_;
  }

  /// Whether it would have the set's jobs waiting as we do, and would never give out that id.
  bool allows(SetId set, std::uint64_t run) const {
    return run < runs_set_aside_ && !changed_.contains(set) && !being_stored_.contains(set);
  }

 private:
  /// More than start during two commits on a slow disk.
  static constexpr std::uint64_t runs_ahead = 500;

  std::set<SetId> changed_, being_stored_;
  std::uint64_t runs_set_aside_ = 0, runs_being_set_aside_ = 0;
};

}  // namespace roost::controller
