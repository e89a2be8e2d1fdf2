#include "cli/distribution.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace roost::cli {
namespace {

using testing::ElementsAre;
using Bin = Distribution::Bin;

Distribution of(std::initializer_list<double> amounts) {
  Distribution all;
  for (const double amount : amounts) all.add(amount);
  return all;
}

TEST(Distribution, QuantilesAreAmountsThatOccurred) {
  const Distribution all = of({10, 9, 8, 7, 6, 5, 4, 3, 2, 1.5});
  EXPECT_EQ(all.least(), 1.5);
  EXPECT_EQ(all.quantile(0.5), 5);
  EXPECT_EQ(all.quantile(0.9), 9);
  EXPECT_EQ(all.most(), 10);
  EXPECT_EQ(all.count_above(8), 2);
}

TEST(Distribution, ManyAmountsAreCloseAndNeverTooLow) {
  Distribution all;
  for (int amount = 1; amount <= 100'000; ++amount) all.add(amount);
  EXPECT_GE(all.quantile(0.9), 90'000);
  EXPECT_LE(all.quantile(0.9), 90'180);
  EXPECT_EQ(all.most(), 100'000);
}

TEST(Distribution, AHistogramKeepsItsGapsAndDropsItsEnds) {
  EXPECT_THAT(of({11, 20, 35}).histogram(10), ElementsAre(Bin{10, 20, 2}, Bin{20, 30, 0}, Bin{30, 40, 1}));
  EXPECT_THAT(of({0, 0, 1}).histogram(1), ElementsAre(Bin{0, 1, 3}));
  EXPECT_THAT(of({}).histogram(1), ElementsAre());
}

}  // namespace
}  // namespace roost::cli
