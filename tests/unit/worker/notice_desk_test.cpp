#include "worker/notice_desk.h"

#include <gtest/gtest.h>

namespace roost::worker {
namespace {

using namespace std::chrono_literals;

TEST(MailPace, HoursOfNoticesMakeFewMailsAndALullEndsThat) {
  MailPace pace;
  Clock::time_point now{24h};
  int mails = 0;
  for (int notice = 0; notice < 1000; ++notice, now += 10s) {
    pace.note_arrival(now);
    if (pace.is_gathering() && now < pace.due()) continue;
    pace.note_sent(now);
    ++mails;
  }
  EXPECT_EQ(mails, 30);
  EXPECT_LE(pace.due(), now + 2min);
  pace.note_arrival(now + 2min);
  EXPECT_FALSE(pace.is_gathering());
}

}  // namespace
}  // namespace roost::worker
