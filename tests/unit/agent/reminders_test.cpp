#include "agent/reminders.h"

#include <gmock/gmock.h>

namespace roost::agent {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

TEST(Reminders, EachProcessIsToldOnceInHarmlessWords) {
  watch::Report report;
  protocol::Outsider& outsider = *report.mutable_sighting()->add_outsiders();
  outsider.set_pid(42);
  outsider.set_program("a\x1b[2J");
  outsider.set_cores(3.9);
  for (const char* word : {"./a", "two words"}) outsider.add_arguments(word);
  Reminders reminders;
  EXPECT_THAT(reminders.due(report, {.tells = true}), IsEmpty()) << "it is not past the grace";

  (*report.mutable_overstayers())[42] = 1000;
  EXPECT_THAT(reminders.due(report, {}), IsEmpty());
  EXPECT_EQ(reminders.due(report, {.tells = true}).at(0).line,
            "roost: your a\\x1b[2J (pid 42) has long held a core outside the queue. "
            "Next time: roost run --cpus 4 --memory auto -- ./a 'two words'");
  EXPECT_THAT(reminders.due(report, {.tells = true}), IsEmpty());
  EXPECT_EQ(reminders.due(report, {.tells = true, .niceness = 10}).at(0).line, "");

  (*report.mutable_overstayers())[42] = 2000;
  EXPECT_THAT(reminders.due(report, {.tells = true}), SizeIs(1)) << "it is another process";
}

}  // namespace
}  // namespace roost::agent
