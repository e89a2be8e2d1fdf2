#include "daemon/splice.h"

#include <sys/socket.h>

#include <future>
#include <optional>

#include <gtest/gtest.h>

#include "loop/first_frame.h"
#include "os/frames.h"
#include "os/socket.h"

namespace roost::daemon {
namespace {

using namespace std::chrono_literals;

struct Spliced : testing::Test {
  Spliced() {
    auto [near, inner_near] = os::socket_pair(SOCK_STREAM);
    auto [far, inner_far] = os::socket_pair(SOCK_STREAM);
    one = std::move(near);
    other = std::move(far);
    splice.emplace(splicer, std::move(inner_near), std::move(inner_far), [this] { loop.stop(); });
  }

  Loop loop;
  Splicer splicer{loop};
  os::File one, other;
  std::optional<Splice> splice;
};

TEST_F(Spliced, AnAnswerComesBackAfterTheQuestionHasEnded) {
  std::string question;
  for (int number = 0; question.size() < 5'000'000; ++number) question += std::to_string(number);
  auto asking = std::async(std::launch::async, [&] {
    os::write_all(one.fd(), question);
    ::shutdown(one.fd(), SHUT_WR);
  });
  EXPECT_TRUE(os::read_all(other.fd()) == question);
  asking.get();
  os::write_all(other.fd(), "yes");
  other.close();
  EXPECT_EQ(os::read_all(one.fd()), "yes");
  loop.run();
}

TEST_F(Spliced, ASideThatDoesNotReadStopsTheOtherFromWriting) {
  const timeval patience{.tv_usec = 100'000};
  ::setsockopt(one.fd(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  const std::string flood(std::size_t{32} << 20, 'x');
  EXPECT_LT(::send(one.fd(), flood.data(), flood.size(), 0), 4 << 20);
}

TEST_F(Spliced, DestroyingItClosesBothSides) {
  splice.reset();
  EXPECT_EQ(os::read_all(one.fd()), "");
  EXPECT_EQ(os::read_all(other.fd()), "");
}

/// The frame, and what is left in the socket.
std::optional<std::pair<std::string, std::string>> first_frame_of(const std::string& bytes) {
  Loop loop;
  auto [ours, theirs] = os::socket_pair(SOCK_STREAM);
  os::write_all(theirs.fd(), bytes);
  theirs.close();
  std::optional<std::pair<std::string, std::string>> found;
  const FirstFrame reading{loop, std::move(ours), 8, 1h,
                           [&](const os::File& socket, const std::string& frame) {
                             if (socket) found = {frame, os::read_all(socket.fd())};
                             loop.stop();
                           }};
  loop.run();
  return found;
}

TEST(FirstFrame, LeavesWhatFollowsInTheSocket) {
  using Found = std::pair<std::string, std::string>;
  EXPECT_EQ(first_frame_of(os::make_frame("hello") + "rest"), Found("hello", "rest"));
  EXPECT_EQ(first_frame_of(os::make_frame("") + "rest"), Found("", "rest"));
}

TEST(FirstFrame, GivesUpOneThatIsTooLongOrCutOff) {
  EXPECT_EQ(first_frame_of(os::make_frame("nine long")), std::nullopt);
  EXPECT_EQ(first_frame_of(os::make_frame("hello").substr(0, 6)), std::nullopt);
}

}  // namespace
}  // namespace roost::daemon
