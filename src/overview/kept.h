#pragma once

#include <algorithm>
#include <chrono>
#include <map>

#include "model/time.h"

namespace roost::overview {

using Clock = std::chrono::steady_clock;

/// Answers, each good for as long as it takes to make the cost of the next a trifle.
template <typename Question, typename Answer>
class Kept {
 public:
  /// `make` is given a life of zero, which it may lengthen.
  template <typename Make>
  Answer get(const Question& question, const Make& make) {
    std::erase_if(answers_, [now = Clock::now()](const auto& kept) { return kept.second.until <= now; });
    if (const auto kept = answers_.find(question); kept != answers_.end()) return kept->second.answer;
    Duration life{};
    Answer answer = make(life);
    if (life > Duration{} && answers_.size() < most) answers_[question] = {answer, Clock::now() + life};
    return answer;
  }

  void clear() { answers_.clear(); }

 private:
  static constexpr std::size_t most = 64;

  struct Entry {
    Answer answer;
    Clock::time_point until;
  };
  std::map<Question, Entry> answers_;
};

/// For work that cannot be counted, and so is timed. A busy machine makes it seem costlier than it is.
inline Duration life_of_work_since(Clock::time_point start) {
  constexpr Duration trifle{20}, longest = std::chrono::seconds{5};
  constexpr int rest_per_work = 50;
  return std::clamp((std::chrono::floor<Duration>(Clock::now() - start) - trifle) * rest_per_work, {},
                    longest);
}

}  // namespace roost::overview
