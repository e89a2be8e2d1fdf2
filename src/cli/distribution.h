#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace roost::cli {

/// Amounts of 0 or more, in memory that does not grow with their number. Those that differ by less than 0.2%
/// may be taken for the largest of them, so no figure is ever too low.
class Distribution {
 public:
  /// The amounts above `from`, up to and including `to`. 0 counts as just above 0.
  struct Bin {
    double from = 0, to = 0;
    std::uint64_t count = 0;
    bool operator==(const Bin&) const = default;
  };

  void add(double amount);

  bool empty() const { return count_ == 0; }
  std::uint64_t count() const { return count_; }
  /// This and the next two give 0 if it is empty.
  double least() const { return least_; }
  double most() const { return quantile(1); }
  /// The smallest amount that this share of them does not pass.
  double quantile(double share) const;
  std::uint64_t count_above(double amount) const;

  /// From the first bin that has any amount to the last.
  std::vector<Bin> histogram(double width) const;

 private:
  struct Bucket {
    std::uint64_t count = 0;
    double largest = 0;
  };

  /// By their upper bounds.
  std::map<double, Bucket> buckets_;
  std::uint64_t count_ = 0;
  double least_ = 0;
};

/// To the next number that has no more than this many binary digits after its first.
double round_up(double amount, int digits);

}  // namespace roost::cli
