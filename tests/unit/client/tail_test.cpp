#include "client/tail.h"

#include <sys/stat.h>

#include <gtest/gtest.h>

#include "temporary_folder.h"

namespace roost::client {
namespace {

std::string read_all(Tail& tail) {
  std::string all;
  for (std::string piece; !(piece = tail.read()).empty();) all += piece;
  return all;
}

TEST(Tail, FollowsAFileThatAppearsAndGrows) {
  const TemporaryFolder folder;
  Tail tail{local_file(folder / "out")};
  EXPECT_EQ(read_all(tail), "");
  folder.write("out", "one\n");
  EXPECT_EQ(read_all(tail), "one\n");
  const std::string more(1'000'000, 'x');
  folder.write("out", "one\n" + more);
  EXPECT_EQ(read_all(tail), more);
}

TEST(Tail, StartsAgainWhenTheFileIsWrittenAnew) {
  const TemporaryFolder folder;
  Tail tail{local_file(folder.write("out", "first run\n"))};
  read_all(tail);
  for (const char* content : {"short\n", "a run that has already written more\n"}) {
    folder.write("out", content);
    EXPECT_EQ(read_all(tail), content);
  }
}

TEST(Tail, SkipsToTheLastLines) {
  const std::string long_line = std::string(600'000, 'x') + "\nend\n";
  const std::tuple<std::string, int, std::string> cases[] = {{"a\nb\nc\n", 2, "b\nc\n"},
                                                             {"a\nb\nc", 1, "c"},
                                                             {"a\n", 5, "a\n"},
                                                             {"a\n\n", 1, "\n"},
                                                             {"a\n", 0, ""},
                                                             {"", 1, ""},
                                                             {"a\n" + long_line, 2, long_line}};
  const TemporaryFolder folder;
  for (const auto& [content, lines, expected] : cases) {
    Tail tail{local_file(folder.write("out", content))};
    tail.skip_to_last_lines(lines);
    EXPECT_EQ(read_all(tail), expected);
  }
}

TEST(Tail, DoesNotSearchWhatAFileHasLost) {
  int reads = 0;
  Tail tail{[&](std::uint64_t, std::uint64_t) {
    return ++reads == 1 ? transfer::Piece{true, std::uint64_t{1} << 30} : transfer::Piece{};
  }};
  tail.skip_to_last_lines(1);
  EXPECT_LT(reads, 5);
}

TEST(Tail, KeepsItsPlaceWhileTheFileIsOutOfReach) {
  const TemporaryFolder folder;
  const Source file = local_file(folder.write("out", "old\none\n"));
  bool is_away = true;
  Tail tail{[&](std::uint64_t offset, std::uint64_t length) {
    return is_away ? std::nullopt : file(offset, length);
  }};
  tail.skip_to_last_lines(1);
  for (const auto& [content, news] : {std::pair{"old\none\n", "one\n"}, {"old\none\ntwo\n", "two\n"}}) {
    folder.write("out", content);
    is_away = true;
    EXPECT_EQ(read_all(tail), "");
    is_away = false;
    EXPECT_EQ(read_all(tail), news);
  }
}

TEST(Tail, LeavesAPipeAlone) {
  const TemporaryFolder folder;
  ASSERT_EQ(::mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_EQ(Tail{local_file(folder / "pipe")}.read(), "");
}

}  // namespace
}  // namespace roost::client
