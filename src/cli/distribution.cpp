#include "cli/distribution.h"

#include <algorithm>
#include <cmath>

namespace roost::cli {

double round_up(double amount, int digits) {
  if (amount <= 0) return 0;
  const double step = std::ldexp(1, std::ilogb(amount) - digits);
  return std::ceil(amount / step) * step;
}

void Distribution::add(double amount) {
  constexpr int digits_kept = 9;
  amount = std::max(amount, 0.0);
  least_ = count_++ == 0 ? amount : std::min(least_, amount);
  Bucket& bucket = buckets_[round_up(amount, digits_kept)];
  ++bucket.count;
  bucket.largest = std::max(bucket.largest, amount);
}

double Distribution::quantile(double share) const {
  std::uint64_t seen = 0;
  for (const auto& [bound, bucket] : buckets_) {
    seen += bucket.count;
    if (static_cast<double>(seen) / static_cast<double>(count_) >= share) return bucket.largest;
  }
  return 0;
}

std::uint64_t Distribution::count_above(double amount) const {
  std::uint64_t above = 0;
  for (const auto& [bound, bucket] : buckets_) above += bucket.largest > amount ? bucket.count : 0;
  return above;
}

std::vector<Distribution::Bin> Distribution::histogram(double width) const {
  std::vector<Bin> bins;
  double next = std::max(std::ceil(quantile(0) / width) - 1, 0.0);
  for (const auto& [bound, bucket] : buckets_) {
    for (; bins.empty() || bucket.largest > bins.back().to; ++next)
      bins.push_back({next * width, (next + 1) * width});
    bins.back().count += bucket.count;
  }
  return bins;
}

}  // namespace roost::cli
