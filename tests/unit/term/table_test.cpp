#include "term/table.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include <gtest/gtest.h>

#include "os/file.h"
#include "term/progress.h"

namespace roost::term {
namespace {

constexpr Display pipe;
constexpr Display narrow{.columns = 24};
constexpr Display colourful{.columns = 80, .can_redraw = true, .has_colour = true};

std::string printed(const Display& display, const std::function<void(Table&)>& fill,
                    std::vector<Column> columns = {{"ID"}, {"N", Align::right}, {"COMMAND"}}) {
  const os::File file{::memfd_create("table", MFD_CLOEXEC)};
  Output output{file.fd(), display};
  Table table{output, std::move(columns)};
  fill(table);
  table.finish();
  output.flush();
  ::lseek(file.fd(), 0, SEEK_SET);
  return os::read_all(file.fd());
}

void add_long_row(Table& table) { table.add({{"7"}, {"1"}, {"a command that goes on and on"}}, {"held"}); }

TEST(Table, AlignsByDisplayWidthAndMarksEmptyCells) {
  const auto fill = [](Table& table) {
    table.add({{"日本"}, {"100"}, {"a"}});
    table.add({{"é"}, {"5"}});
  };
  EXPECT_EQ(printed(pipe, fill), "ID      N  COMMAND\n日本  100  a\né       5  -\n");
}

TEST(Table, PrintsNothingWithoutRows) {
  EXPECT_EQ(printed(pipe, [](Table&) {}), "");
}

TEST(Table, InAPipeARowIsOneWholeLine) {
  EXPECT_EQ(printed(pipe, add_long_row), "ID  N  COMMAND\n7   1  a command that goes on and on  (held)\n");
}

TEST(Table, OnATerminalTheLastColumnIsCutAndTheRemarkGoesBelow) {
  EXPECT_EQ(printed(narrow, add_long_row), "ID  N  COMMAND\n7   1  a command that...\n    held\n");
}

TEST(Table, LeavesOutAColumnThatNoRowUses) {
  const std::vector<Column> columns = {
      {"ID"}, {"A", Align::left, Need::if_used}, {"B", Align::left, Need::if_used}};
  const auto fill = [](Table& table) {
    table.add({{"7"}});
    table.add({{"8"}, {}, {"b"}});
  };
  EXPECT_EQ(printed(pipe, fill, columns), "ID  B\n7   -\n8   b\n");
}

TEST(Table, DropsALesserColumnOnlyWhereThereIsNoRoom) {
  const std::vector<Column> columns = {{"ID"}, {"N", Align::left, Need::if_room}, {"COMMAND"}};
  EXPECT_EQ(printed(narrow, add_long_row, columns), "ID  COMMAND\n7   a command that go...\n    held\n");
  EXPECT_TRUE(printed(pipe, add_long_row, columns).starts_with("ID  N  COMMAND\n"));
}

TEST(Table, UsersTextCannotDriveTheTerminalOrForgeARow) {
  const auto fill = [](Table& table) { table.add({{"7"}, {"1"}, {"\x1b[2J\n8"}}, {"\r"}); };
  EXPECT_EQ(printed(pipe, fill), "ID  N  COMMAND\n7   1  \\x1b[2J\\n8  (\\r)\n");
}

TEST(Table, ColourDoesNotDisturbAlignment) {
  const auto fill = [](Table& table) { table.add({{"7", Style::red}, {"1"}, {"a"}}); };
  EXPECT_TRUE(printed(colourful, fill).ends_with("\n\x1b[31m7\x1b[0m   1  a\n"));
}

TEST(Table, ALongTableHasEveryRowAndOneLineOfHeadings) {
  const std::string text = printed(pipe, [](Table& table) {
    for (int i = 0; i < 10'000; ++i) table.add({{"7"}, {"1"}, {"a"}});
  });
  EXPECT_EQ(std::ranges::count(text, '\n'), 10'001);
}

TEST(Bar, IsEmptyOnlyForNoneAndFullOnlyForAll) {
  const std::tuple<int, int, std::string_view> cases[] = {
      {0, 0, "[----]"},    {0, 100, "[----]"},   {1, 100, "[#---]"}, {50, 100, "[##--]"},
      {99, 100, "[###-]"}, {100, 100, "[####]"}, {7, 4, "[####]"}};
  for (const auto& [part, whole, drawn] : cases) EXPECT_EQ(bar(pipe, part, whole, 4), drawn);
}

}  // namespace
}  // namespace roost::term
