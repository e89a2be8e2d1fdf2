#include "link/strangers.h"

#include <map>

#include <gmock/gmock.h>

#include "os/socket.h"

namespace roost::link {
namespace {

using namespace std::chrono_literals;

struct StrangersTest : testing::Test {
  void connect(const Endpoint& from, Time now = Time{}) {
    auto& ends = connections[from] = os::socket_pair(SOCK_STREAM);
    ASSERT_TRUE(strangers.add(from, ends.first, now));
  }

  bool is_cut(const Endpoint& from) {
    char byte = 0;
    return ::recv(connections.at(from).second.fd(), &byte, 1, MSG_DONTWAIT) == 0;
  }

  Strangers strangers{3};
  std::map<Endpoint, std::pair<os::File, os::File>> connections;
};

TEST_F(StrangersTest, AreCutAfterAWhileUnlessTheyShowACertificate) {
  connect({"a", 1});
  connect({"a", 2});
  strangers.vouch_for({"a", 2});
  EXPECT_EQ(strangers.cut_overdue(Time{1s}), Time{Strangers::stay});
  EXPECT_FALSE(is_cut({"a", 1}));
  EXPECT_EQ(strangers.cut_overdue(Time{Strangers::stay}), std::nullopt);
  EXPECT_TRUE(is_cut({"a", 1}));
  EXPECT_FALSE(is_cut({"a", 2}));
}

TEST_F(StrangersTest, GetFewStreams) {
  connect({"a", 1});
  for (int count = 0; count < Strangers::streams_each; ++count)
    EXPECT_TRUE(strangers.may_open_stream({"a", 1}));
  EXPECT_FALSE(strangers.may_open_stream({"a", 1}));
  EXPECT_TRUE(is_cut({"a", 1}));
}

TEST_F(StrangersTest, ACrowdPushesOutOnlyItsOwn) {
  connect({"alone", 1});
  for (std::uint16_t port = 1; port <= 3; ++port) connect({"crowd", port});
  EXPECT_FALSE(is_cut({"alone", 1}));
  EXPECT_TRUE(is_cut({"crowd", 1}));
  EXPECT_FALSE(is_cut({"crowd", 2}));
}

}  // namespace
}  // namespace roost::link
