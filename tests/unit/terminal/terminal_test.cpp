#include <sys/socket.h>

#include <gmock/gmock.h>

#include "os/socket.h"
#include "terminal/channel.h"
#include "terminal/screen.h"

namespace roost::terminal {
namespace {

using testing::EndsWith;
using testing::StartsWith;

struct TwoEnds : testing::Test {
  void connect(Channel& far) {
    auto [one, other] = os::socket_pair(SOCK_STREAM);
    server.attach(std::move(one));
    far.attach(std::move(other));
    server.open();
    far.open();
  }

  void post(const std::string& letters) {
    for (const char letter : letters) {
      Piece piece;
      piece.set_data(std::string{letter});
      server.post(piece);
    }
  }

  /// The server does not hear of it yet.
  std::string take(Channel& far) {
    server.flush();
    far.receive();
    std::string taken;
    for (; far.arrived() != nullptr; far.confirm_arrived()) taken += far.arrived()->data();
    return taken;
  }

  Channel server, client;
};

TEST_F(TwoEnds, WhatALineCutsOffComesAgainAndNothingTwice) {
  connect(client);
  post("ab");
  EXPECT_EQ(take(client), "ab");
  post("c");
  server.flush();
  connect(client);
  EXPECT_EQ(take(client), "c");
  EXPECT_FALSE(client.has_missed_pieces());
  client.flush();
  server.receive();
  EXPECT_EQ(server.backlog(), 0);
}

TEST_F(TwoEnds, AClientFindsOutThatOutputWasShed) {
  post("abcd");
  server.shed_to(server.backlog() / 2);
  connect(client);
  EXPECT_EQ(take(client), "cd");
  EXPECT_TRUE(client.has_missed_pieces());
}

TEST_F(TwoEnds, ANewClientGoesOnWhereTheLastHasStopped) {
  connect(client);
  post("ab");
  take(client);
  client.flush();
  server.receive();
  post("cd");
  Channel next;
  server.start_over();
  connect(next);
  EXPECT_EQ(take(next), "cd");
  EXPECT_FALSE(next.has_missed_pieces());
}

TEST(Modes, AreFollowedHoweverTheOutputIsCut) {
  const std::string output = "\33[?2004h\33]0;a title\33\\\33[?1049;25l\33=\33[?1049;9999h\33[?2004l\33[?";
  for (std::size_t cut = 0; cut <= output.size(); ++cut) {
    Modes modes;
    modes.follow(output.substr(0, cut));
    modes.follow(output.substr(cut));
    EXPECT_EQ(modes.setting(), "\33=\33[?25l\33[?1049h") << cut;
    EXPECT_EQ(modes.undoing(), "\33>\33[?25h\33[?1049l\33[m") << cut;
    modes.follow("\33c");
    EXPECT_EQ(modes.undoing(), "") << cut;
  }
}

TEST(Scrollback, AsksNoQuestionAgainAndRingsNoBell) {
  Scrollback scrollback;
  scrollback.add("a\33[6n\33[>c\33]11;?\a\33P+q\33\\\33[?1$p\33[?u\33[>q\33[31mb\a\a\33(Bc\33[3");
  EXPECT_EQ(scrollback.replay(), "a\33[31mb\33(Bc\33[3");
}

TEST(Scrollback, PassesOnASequenceThatTheNextCutsShort) {
  Scrollback scrollback;
  scrollback.add("\33[\33[31ma");
  EXPECT_EQ(scrollback.replay(), "\33[\33[31ma");
}

TEST(Scrollback, KeepsTheLatestLinesAndTheModesBeforeThem) {
  Scrollback scrollback;
  scrollback.add("\33[?25l");
  for (int line = 0; line < 100'000; ++line) scrollback.add("line " + std::to_string(line) + '\n');
  EXPECT_THAT(scrollback.replay(), StartsWith("\33[?25l\nline "));
  EXPECT_THAT(scrollback.replay(), EndsWith("line 99999\n"));
  EXPECT_LT(scrollback.replay().size(), 200'000);
}

}  // namespace
}  // namespace roost::terminal
