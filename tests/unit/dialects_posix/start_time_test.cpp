#include <ctime>

#include <gtest/gtest.h>

#include "dialects/posix/request.h"

namespace roost::posix {
namespace {

std::int64_t noon_of(int year, int month, int day) {
  std::tm date{.tm_hour = 12, .tm_mday = day, .tm_mon = month - 1, .tm_year = year - 1900, .tm_isdst = -1};
  return std::mktime(&date);
}

TEST(StartTime, WhatIsLeftOutIsThatOfTheNextDateThatExists) {
  EXPECT_EQ(parse_start_time("1200", noon_of(2027, 4, 30) + 1), noon_of(2027, 5, 1));
  EXPECT_EQ(parse_start_time("311200", noon_of(2027, 4, 10)), noon_of(2027, 5, 31));
  EXPECT_EQ(parse_start_time("301200", noon_of(2027, 1, 31)), noon_of(2027, 3, 30));
  EXPECT_EQ(parse_start_time("011200", noon_of(2027, 12, 2)), noon_of(2028, 1, 1));
  EXPECT_EQ(parse_start_time("02291200", noon_of(2029, 1, 1)), noon_of(2032, 2, 29));
  EXPECT_EQ(parse_start_time("2601011200", noon_of(2027, 1, 1)), noon_of(2026, 1, 1));
}

TEST(StartTime, ADateThatNeverComesIsRefused) {
  EXPECT_EQ(parse_start_time("02301200", noon_of(2027, 1, 1)), std::nullopt);
  EXPECT_EQ(parse_start_time("202702291200", noon_of(2027, 1, 1)), std::nullopt);
}

}  // namespace
}  // namespace roost::posix
