#include "worker/threads.h"

#include <poll.h>

#include <future>
#include <string>

#include <gtest/gtest.h>

namespace roost::worker {
namespace {

void run_next_sequels(Threads& threads) {
  pollfd watched{threads.fd(), POLLIN, 0};
  ASSERT_EQ(::poll(&watched, 1, -1), 1);
  threads.run_sequels();
}

class StuckCall : public testing::Test {
 protected:
  void start_stuck_then_quick(Threads& threads) {
    threads.start([this, mount = answer.get_future().share()] {
      mount.wait();
      return [this] { finished += "stuck "; };
    });
    threads.start([this] { return [this] { finished += "quick "; }; });
  }

  std::promise<void> answer;
  std::string finished;
};

TEST_F(StuckCall, HoldsUpNoOther) {
  Threads threads{2};
  start_stuck_then_quick(threads);
  run_next_sequels(threads);
  EXPECT_EQ(finished, "quick ");
  EXPECT_TRUE(threads.busy());
  answer.set_value();
  run_next_sequels(threads);
  EXPECT_FALSE(threads.busy());
}

TEST_F(StuckCall, IsWaitedForOnceEveryThreadIsTaken) {
  Threads threads{1};
  start_stuck_then_quick(threads);
  answer.set_value();
  while (threads.busy()) run_next_sequels(threads);
  EXPECT_EQ(finished, "stuck quick ");
}

}  // namespace
}  // namespace roost::worker
