#include <array>

#include <gtest/gtest.h>

#include "text/grouped_words.h"
#include "text/nearest.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/utf8.h"

namespace roost::text {
namespace {

using namespace std::chrono_literals;

TEST(Sizes, AreBinaryAndRoundUp) {
  EXPECT_EQ(parse_size("10000", SizeUnit::mib), 10000);
  EXPECT_EQ(parse_size("1.5GB", SizeUnit::mib), 1536);
  EXPECT_EQ(parse_size("2 gib", SizeUnit::kib), 2 << 20);
  EXPECT_EQ(parse_size("512K", SizeUnit::mib), 1);
  for (const char* bad : {"", "G", "-1", "4 Gigs", "1e99T", "nan"})
    EXPECT_FALSE(parse_size(bad, SizeUnit::mib)) << bad;
}

TEST(Durations, TakeUnitsOrAClock) {
  EXPECT_EQ(parse_duration("90"), 90s);
  EXPECT_EQ(parse_duration("1d12h"), 36h);
  EXPECT_EQ(parse_duration("1:30:00"), 90min);
  EXPECT_EQ(parse_duration("1-12:00:00"), 36h);
  for (const char* bad : {"", "h", "-5m", "2 fortnights", "-1:00:00", "1-2-3:00:00", "1-12:00"})
    EXPECT_FALSE(parse_duration(bad)) << bad;
  EXPECT_EQ(format_duration(185s), "3m05s");
}

TEST(Printable, TextCannotDriveATerminal) {
  EXPECT_EQ(printable("a\n\x1b[2Jé"), "a\\n\\x1b[2Jé");
  EXPECT_EQ(printable("\xc2\x9b").find('\x9b'), std::string::npos);
  EXPECT_EQ(printable("\xe2\x80\xae"
                      "txt\xe2\x80\xac\xd8\x9c \xe2\x80\xa6\xff"),
            "\\u202etxt\\u202c\\u061c \xe2\x80\xa6\xff");
  EXPECT_FALSE(has_control_characters("\xd7\x90\xe2\x80\x8f"));
  EXPECT_TRUE(has_control_characters("a\xc2\x85"));
  EXPECT_EQ(shell_word("in0.txt"), "in0.txt");
  EXPECT_EQ(shell_word("a $b"), "'a $b'");
}

TEST(Nearest, SuggestsOnlyWhatIsClose) {
  constexpr std::array<std::string_view, 2> names{"output", "request_GPUs"};
  EXPECT_EQ(nearest("outptu", names), "output");
  EXPECT_EQ(nearest("REQUEST_GPU", names), "request_GPUs");
  EXPECT_FALSE(nearest("dataset", names));
}

TEST(Utf8, OnlyWellFormedCharactersCount) {
  for (const std::string character : {"a", "é", "\u0915", "語", "\U0010ffff"})
    EXPECT_EQ(first_character(character + "x"), character);
  for (const char* bytes :
       {"", "\x80", "\xc3", "\xc3x", "\xc0\x80", "\xe0\x80\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80"})
    EXPECT_EQ(first_character(bytes), "");
}

TEST(Utf8, ACutLeavesNoHalfCharacter) {
  EXPECT_EQ(whole_characters("a語b", 3), "a");
  EXPECT_EQ(whole_characters("a語b", 4), "a語");
  EXPECT_EQ(whole_characters("a語b", 9), "a語b");
}

TEST(GroupedWords, QuotesGroupAndADoubledOneIsData) {
  GroupedWords words{" a'b c'd '' 'it''s'\t'open "};
  for (const char* word : {"ab cd", "", "it's"}) EXPECT_EQ(words.next(), word);
  EXPECT_FALSE(words.is_left_open());
  EXPECT_EQ(words.next(), "open ");
  EXPECT_EQ(words.next(), std::nullopt);
  EXPECT_TRUE(words.is_left_open());
}

}  // namespace
}  // namespace roost::text
