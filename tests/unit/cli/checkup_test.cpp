#include "cli/checkup.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace roost::cli {
namespace {

using testing::HasSubstr;

std::string fix_for(const std::string& options, uid_t daemon = 4321) {
  const std::string mounts = "proc /proc proc rw 0 0\nproc /proc proc rw," + options + " 0 0\n";
  const auto check =
      check_hidden_processes(mounts, Home::system(), os::Account{"no-such-daemon", "/", daemon, 4321});
  return check ? check->fix : "";
}

TEST(Doctor, TellsOfAProcThatHidesProcessesFromTheDaemon) {
  EXPECT_THAT(fix_for("hidepid=invisible"), HasSubstr("remount,gid=$(id -g no-such-daemon) /proc"));
  EXPECT_THAT(fix_for("gid=77,hidepid=2"), HasSubstr("usermod -aG 77 no-such-daemon"));
  EXPECT_EQ(fix_for("gid=4321,hidepid=2"), "");
  EXPECT_EQ(fix_for("hidepid=2", 0), "");
  EXPECT_EQ(fix_for("hidepid=off"), "");
  EXPECT_EQ(fix_for("nosuid"), "");
}

}  // namespace
}  // namespace roost::cli
