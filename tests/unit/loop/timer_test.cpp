#include <gtest/gtest.h>

#include "loop/loop.h"

namespace roost {
namespace {

using namespace std::chrono_literals;

/// Two timers are due together, as after a stall, and whichever rings first sets both to `time`.
int rings_when_put_off_to(std::optional<Time> time) {
  Loop loop;
  int rings = 0;
  std::optional<Timer> one, other;
  const Callback ring = [&] {
    ++rings;
    one->set(time);
    other->set(time);
    loop.post([&] { loop.stop(); });
  };
  one.emplace(loop, ring).set(current_time());
  other.emplace(loop, ring).set(current_time());
  loop.run();
  return rings;
}

TEST(Timer, OneThatIsDueCanStillBeCalledOff) { EXPECT_EQ(rings_when_put_off_to(std::nullopt), 1); }
TEST(Timer, OneThatIsDueCanStillBePutOff) { EXPECT_EQ(rings_when_put_off_to(current_time() + 1h), 1); }

}  // namespace
}  // namespace roost
