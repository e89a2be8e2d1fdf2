#include "notify/errand.h"

#include <poll.h>
#include <unistd.h>

#include <array>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "os/file.h"

namespace roost::notify {
namespace {

TEST(Errand, AtItsTimeLimitItIsKilledWithItsChildren) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const os::File ours{ends[0]};
  os::File inherited{ends[1]};
  const Errand errand{.words = {"/bin/sh", "-c", "/bin/sleep 1000 & wait"},
                      .time_limit = std::chrono::seconds{1}};
  EXPECT_THAT([&] { run(errand); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("was killed after 1 s")));
  inherited.close();
  pollfd all_have_ended{ours.fd(), POLLIN, 0};
  EXPECT_EQ(::poll(&all_have_ended, 1, 120'000), 1);
}

}  // namespace
}  // namespace roost::notify
