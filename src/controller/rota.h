#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>

#include "classad/effort.h"

namespace roost::controller {

/// What the controller does of one kind of work before it looks up: a few milliseconds.
inline constexpr std::uint64_t steps_per_slice = 100'000;

/// Work that may be long, in a queue for each user. Each slice is shared equally among those who have any, so
/// how long one user waits does not depend on how much another has asked for.
template <typename Work>
class Rota {
 public:
  using Queue = std::deque<Work>;

  /// It must be given work at once.
  Queue& of(const std::string& user) { return queues_[user]; }
  bool has(const std::string& user) const { return queues_.contains(user); }
  bool empty() const { return queues_.empty(); }
  const std::map<std::string, Queue>& queues() const { return queues_; }

  /// Does one slice. `step(user, queue)` does a little of the queue's work, or returns false if it cannot
  /// now.
  template <typename Step>
  void serve(const Step& step) {
    const std::size_t users = queues_.size();
    for (auto next = queues_.begin(); next != queues_.end();) serve(next++, steps_per_slice / users, step);
  }

  /// A slice for this user alone, who must have work.
  template <typename Step>
  void serve(const std::string& user, const Step& step) {
    serve(queues_.find(user), steps_per_slice, step);
  }

  template <typename Predicate>
  void erase_if(const Predicate& is_unwanted) {
    for (auto& [user, queue] : queues_) std::erase_if(queue, is_unwanted);
    std::erase_if(queues_, [](const auto& entry) { return entry.second.empty(); });
  }

 private:
  /// For what a step does that counts nothing itself.
  static constexpr std::uint64_t overhead = 50;

  template <typename Step>
  void serve(typename std::map<std::string, Queue>::iterator entry, std::uint64_t share, const Step& step) {
    auto& [user, queue] = *entry;
    for (const classad::Tally tally; !queue.empty() && tally.steps() <= share && step(user, queue);)
      classad::count_steps(overhead);
    if (queue.empty()) queues_.erase(entry);
  }

  std::map<std::string, Queue> queues_;
};

}  // namespace roost::controller
