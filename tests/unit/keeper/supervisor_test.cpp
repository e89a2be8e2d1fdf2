#include "keeper/supervisor.h"

#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include <gmock/gmock.h>

#include "keeper/child.h"
#include "keeper/lease_timer.h"
#include "launch/failures.h"
#include "launch/lease.h"
#include "os/processes.h"
#include "temporary_folder.h"

namespace roost::keeper {
namespace {

using launch::RunState;
using enum LeaseTimer::Standing;

constexpr std::int64_t hour = 3'600'000;

/// This process is the supervisor. Scripts run in `folder`.
struct Supervision : testing::Test {
  Supervision() {
    launch.set_run(7);
    launch.set_marker("RUN=7");
    launch.set_lease(folder / "lease");
    launch.mutable_limits()->set_stop_signal(SIGTERM);
    launch.mutable_limits()->set_grace_ms(hour);
    *launch.mutable_program() = shell("touch ran", "out");
  }

  launch::Program shell(const std::string& script, const std::string& output) const {
    launch::Program program;
    program.set_path("/bin/sh");
    program.add_arguments("-c");
    program.add_arguments(script);
    program.set_directory(folder.path());
    program.set_input("/dev/null");
    program.set_output(output);
    program.set_error("/dev/null");
    return program;
  }

  void set_stager(google::protobuf::RepeatedPtrField<std::string>& command, const std::string& script) const {
    for (const char* word : {"/bin/sh", "-c"}) command.Add(word);
    command.Add("cd " + folder.path() + "; " + script);
  }

  void lease_with(std::int64_t millis_left, std::int64_t length = hour) {
    launch.mutable_limits()->set_lease_ms(length);
    launch::note_contact(launch.lease(), launch::boot_ms() - length + millis_left);
  }

  RunState run() const {
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    const Host host{os::boot_id(), CgroupTree{""}, std::nullopt, folder.path()};
    return supervise(launch, RecordFile::create(folder / "record"), Signals{}, -1, host);
  }

  bool has(const char* name) const { return std::filesystem::exists(folder / name); }

  TemporaryFolder folder;
  launch::Launch launch;
};

TEST_F(Supervision, ALeaseEndsWithTheStopSignalFirstUnlessItIsRenewed) {
  lease_with(hour / 2);
  EXPECT_EQ(LeaseTimer{launch}.check(), holds);
  lease_with(0);
  LeaseTimer timer{launch};
  EXPECT_EQ(timer.check(), over);
  lease_with(hour / 20);
  EXPECT_EQ(timer.check(), ending);
  lease_with(hour);
  EXPECT_EQ(timer.check(), holds);
  pollfd ringing{timer.fd(), POLLIN};
  EXPECT_EQ(::poll(&ringing, 1, 0), 0);
}

TEST_F(Supervision, ALeaseFileThatHasGoneChangesNothing) {
  lease_with(hour / 20);
  LeaseTimer timer{launch};
  std::filesystem::remove(launch.lease());
  EXPECT_EQ(timer.check(), ending);
}

TEST_F(Supervision, ARunWithoutALeaseHasNoTimer) { EXPECT_EQ(LeaseTimer{launch}.fd(), -1); }

TEST_F(Supervision, NothingStartsOnALeaseThatHasRunOut) {
  lease_with(0);
  EXPECT_EQ(run().interruption(), RunState::LEASE_EXPIRED);
  EXPECT_FALSE(has("ran"));
}

TEST_F(Supervision, TheEndOfTheLeaseCutsTheTimeToStopShort) {
  lease_with(300, 300);
  *launch.mutable_program() = shell("trap '' TERM; setsid sleep 9999 & kill -STOP $$", "out");
  EXPECT_EQ(run().interruption(), RunState::LEASE_EXPIRED);
  EXPECT_THAT(os::descendants_of(::getpid()), testing::IsEmpty());
}

TEST_F(Supervision, TheLeaseEndsStagingIn) {
  lease_with(200, 200);
  set_stager(*launch.mutable_stage_in(), "trap '' TERM; sleep 9999");
  const RunState end = run();
  EXPECT_EQ(end.interruption(), RunState::LEASE_EXPIRED);
  EXPECT_FALSE(end.has_failure());
  EXPECT_FALSE(has("ran"));
}

TEST_F(Supervision, TheLeaseEndsADeliveryThatTheControllerCannotRefuse) {
  lease_with(300, 300);
  set_stager(*launch.mutable_stage_out(), "sleep 9999");
  EXPECT_EQ(run().interruption(), RunState::LEASE_EXPIRED);
}

TEST_F(Supervision, ResultsThatGoByWayOfTheControllerOutliveTheLease) {
  lease_with(2000, 2000);
  set_stager(*launch.mutable_stage_in(), "echo 0 STREAMS");
  set_stager(*launch.mutable_stage_out(), "sleep 2; echo 5");
  const RunState end = run();
  EXPECT_EQ(end.interruption(), RunState::NONE);
  EXPECT_EQ(end.usage().bytes_out(), 5);
}

TEST_F(Supervision, ARunThatIsApartRunsItsOtherProgram) {
  *launch.mutable_program_apart() = shell("touch other", "kept");
  set_stager(*launch.mutable_stage_in(), "echo 12 EVERYTHING");
  const RunState end = run();
  EXPECT_EQ(end.apart(), RunState::EVERYTHING);
  EXPECT_EQ(end.usage().bytes_in(), 12);
  EXPECT_TRUE(has("other") && has("kept") && !has("ran") && !has("out"));
}

TEST_F(Supervision, ARunWhoseStreamsAreApartTakesOnlyThose) {
  *launch.mutable_program_apart() = shell("touch other", "kept");
  set_stager(*launch.mutable_stage_in(), "echo 0 STREAMS");
  EXPECT_EQ(run().apart(), RunState::STREAMS);
  EXPECT_TRUE(has("ran") && has("kept") && !has("other") && !has("out"));
}

TEST_F(Supervision, ARunThatFindsItsFilesInPlaceStagesNothingOut) {
  *launch.mutable_program_apart() = shell("touch other", "kept");
  set_stager(*launch.mutable_stage_in(), "echo 0");
  set_stager(*launch.mutable_stage_out(), "touch staged");
  run();
  EXPECT_TRUE(has("ran") && !has("staged"));
}

TEST_F(Supervision, AStagerMayNameTheStepThatFailed) {
  set_stager(*launch.mutable_stage_in(), "echo OPEN_OUTPUT: no folder; exit 2");
  const launch::Failure failure = run().failure();
  EXPECT_EQ(failure.step(), launch::Failure::OPEN_OUTPUT);
  EXPECT_EQ(failure.message(), "no folder");
}

TEST(Owner, AMissingAccountIsToldFromOtherFailures) {
  launch::User user;
  user.set_name("no-such-roost-user");
  launch::Failure failure;
  try {
    admit_owner(user, 0);
  } catch (const std::exception& error) {
    failure = failure_from(launch::Failure::PREPARE, error);
  }
  EXPECT_TRUE(launch::lacks_account(failure));
  EXPECT_THAT(failure.message(), testing::HasSubstr("no account 'no-such-roost-user'"));
}

}  // namespace
}  // namespace roost::keeper
