#include "scheduler/run_times.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <tuple>

namespace roost::scheduler {
namespace {

using protocol::Likeness;
using Sample = protocol::Account::Sample;

/// People's work changes from day to day, so a few recent jobs say more than many old ones.
constexpr int samples_per_estimate = 4;
constexpr std::size_t most_samples = 64;
constexpr Duration blind_guess = std::chrono::hours{1};
constexpr int identical = 15, same_program = 4;

/// Each trait outweighs all that follow it.
int resemblance(const Likeness& a, const Likeness& b) {
  const bool are_siblings = a.set() != 0 && a.set() == b.set();
  return (are_siblings ? 8 : 0) + (a.program() == b.program() ? 4 : 0) +
         (a.limit_ms() == b.limit_ms() ? 2 : 0) + (a.cpus() == b.cpus() ? 1 : 0);
}

}  // namespace

void RunTimes::add(const Likeness& likeness, Duration time) {
  // One busy sweep must not push out all that is known of the user's other jobs.
  const auto is_twin = [&](const Sample& other) {
    return other.likeness().set() == likeness.set() &&
           (resemblance(other.likeness(), likeness) | 8) == identical;
  };
  if (std::ranges::count_if(samples_, is_twin) >= samples_per_estimate) {
    samples_.erase(std::ranges::find_if(samples_, is_twin));
  } else if (samples_.size() >= most_samples) {
    samples_.erase(samples_.begin());
  }
  Sample& sample = samples_.emplace_back();
  *sample.mutable_likeness() = likeness;
  sample.set_run_ms(std::max<std::int64_t>(time.count(), 1));
  ++version_;
}

Estimate RunTimes::estimate(const Likeness& job) const {
  const Duration limit{job.limit_ms()};
  const bool has_limit = job.limit_ms() > 0;
  if (samples_.empty()) return has_limit ? Estimate{limit, limit} : Estimate{blind_guess, blind_guess, true};

  int best = -1, count = 0;
  double product = 1;
  std::int64_t longest = 0;
  for (const Sample& sample : samples_ | std::views::reverse) {
    const int score = resemblance(sample.likeness(), job);
    if (score < best || (score == best && count == samples_per_estimate)) continue;
    if (score > best) std::tie(best, count, product, longest) = std::tuple{score, 0, 1.0, 0};
    ++count;
    product *= static_cast<double>(sample.run_ms());
    longest = std::max(longest, sample.run_ms());
  }
  // Run times differ by factors, so the mean is the geometric one.
  const Duration likely{std::llround(std::pow(product, 1.0 / count))};
  const bool is_guess = best < same_program;
  return has_limit ? Estimate{std::min(likely, limit), limit, is_guess}
                   : Estimate{likely, Duration{longest}, is_guess};
}

}  // namespace roost::scheduler
