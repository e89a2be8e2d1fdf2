#include "term/width.h"

#include <gtest/gtest.h>

namespace roost::term {
namespace {

TEST(Width, CountsColumnsAndNotBytes) {
  const std::pair<std::string_view, std::size_t> cases[] = {{"", 0},           {"plain", 5},   {"café", 4},
                                                            {"cafe\u0301", 4}, {"日本語", 6},  {"🙂", 2},
                                                            {"a\xff\xfe", 3},  {"\xe6\x97", 2}};
  for (const auto& [text, columns] : cases) EXPECT_EQ(display_width(text), columns) << text;
}

TEST(Width, CuttingNeverSplitsACharacterOrPassesTheLimit) {
  const std::tuple<std::string_view, std::size_t, std::string_view> cases[] = {
      {"abcdef", 6, "abcdef"}, {"abcdefg", 6, "abc..."}, {"日本語です", 6, "日..."},
      {"ééééééé", 5, "éé..."}, {"abcdef", 2, ".."},      {"abcdef", 0, ""}};
  for (const auto& [text, columns, cut] : cases) EXPECT_EQ(cut_to_width(text, columns), cut);
}

TEST(Width, WrappingBreaksAtBlanksAndKeepsLongWordsWhole) {
  EXPECT_EQ(wrap("one two three extraordinary a", 7),
            (std::vector<std::string>{"one two", "three", "extraordinary", "a"}));
}

}  // namespace
}  // namespace roost::term
