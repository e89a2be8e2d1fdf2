#include "cli/items.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/selection.h"

namespace roost::cli {
namespace {

using testing::ElementsAre;

Items range(std::string_view text) {
  Items items;
  add_range(items, text);
  return items;
}

Items lines(std::string_view text) {
  Items items;
  add_lines(items, text);
  return items;
}

TEST(Range, HasBothEnds) {
  EXPECT_THAT(range("1..3"), ElementsAre("1", "2", "3"));
  EXPECT_THAT(range("1-3"), ElementsAre("1", "2", "3"));
  EXPECT_THAT(range("7..7"), ElementsAre("7"));
  EXPECT_THAT(range("1..-1"), ElementsAre("1", "0", "-1"));
  EXPECT_THAT(range("-2--1"), ElementsAre("-2", "-1"));
}

TEST(Range, StepsAndKeepsLeadingZeros) {
  EXPECT_THAT(range("0..11..5"), ElementsAre("0", "5", "10"));
  EXPECT_THAT(range("0-10:5"), ElementsAre("0", "5", "10"));
  EXPECT_THAT(range("09..11"), ElementsAre("09", "10", "11"));
}

TEST(Range, RefusesWhatIsUnclearOrTooLong) {
  for (const char* text : {"", "10", "1:10", "1..", "a..z", "0.1..0.9", "1..9..0", "1..2x", "1..999999999999",
                           "-9223372036854775807..9223372036854775807"}) {
    EXPECT_THROW(range(text), std::runtime_error) << text;
  }
}

TEST(List, ALineIsAnItem) {
  EXPECT_THAT(lines("a b\n\n  c,d \t\n#e\nlast"), ElementsAre("a b", "c,d", "#e", "last"));
}

TEST(List, ReadsWhatASpreadsheetSaves) {
  EXPECT_THAT(lines("\"a, b\"\n,,\n\"\"\n\"5\"\" disk\"\n\"a\" \"b\"\n"),
              ElementsAre("a, b", "5\" disk", "\"a\" \"b\""));
}

TEST(List, DropsCommentsAndAnEmptyColumn) {
  EXPECT_THAT(lines("sep=,\n# exported today\na,,\n\"b\",,\n"), ElementsAre("a", "b"));
  EXPECT_THAT(lines("a,\nb\n"), ElementsAre("a,", "b"));
}

TEST(Ids, AreReadAsTheyArePrinted) {
  for (const char* id : {"12.3", "12.3-9"}) EXPECT_EQ(range_id(parse_range(id).value()), id);
  EXPECT_EQ(parse_range("12.3-12.9"), parse_range("12.3-9"));
  for (const char* id : {"", "x", "12-14", "12.9-3", "12.3-13.9", "12.3-", "12.0-4294967295"}) {
    EXPECT_EQ(parse_range(id), std::nullopt) << id;
  }
}

}  // namespace
}  // namespace roost::cli
