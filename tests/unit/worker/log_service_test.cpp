#include "worker/log_service.h"

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <thread>

#include <gmock/gmock.h>

#include "os/error.h"
#include "os/file.h"
#include "os/frames.h"
#include "temporary_folder.h"
#include "worker/entries.h"

namespace roost::worker {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

/// Makes every file of this process seem to lie on a disk that is full at `size` bytes.
class FullDisk {
 public:
  explicit FullDisk(rlim_t size) {
    std::signal(SIGXFSZ, SIG_IGN);
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{size, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;
  ~FullDisk() { ::setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

/// Plays the daemon.
class LogService : public testing::Test {
 protected:
  LogService() {
    std::array<int, 2> ends{};
    os::check(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    ours = os::File{ends[0]};
    theirs = os::File{ends[1]};
  }
  ~LogService() override { ours.close(); }

  void start(Delays delays) {
    worker = std::jthread{[this, delays] {
      serve_logs(theirs.fd(), folder / "lock", delays);
      theirs.close();
    }};
  }

  void send(const protocol::LogEntry& entry) const {
    protocol::LogOrder order;
    *order.add_entries() = entry;
    send(order);
  }
  void send(const protocol::LogOrder& order) const {
    ASSERT_TRUE(os::send_frame(ours.fd(), order.SerializeAsString()));
  }

  protocol::LogOrder doubted(std::uint32_t sequence) const {
    protocol::LogOrder order;
    *order.add_entries() = submission(sequence, log);
    order.add_doubtful()->set_path(log);
    return order;
  }

  bool receive() {
    const auto frame = frames.receive(ours.fd());
    return frame && heard.MergeFromString(*frame);
  }
  void await_handled(int count) {
    while (heard.handled_size() < count) ASSERT_TRUE(receive());
  }
  void await_synced(std::uint64_t sequence) {
    while (heard.synced().empty() || heard.synced().rbegin()->sequence() < sequence) ASSERT_TRUE(receive());
  }
  void stop() {
    ::shutdown(ours.fd(), SHUT_WR);
    while (receive()) continue;
  }

  TemporaryFolder folder;
  std::string log = folder / "log";
  os::File ours, theirs;
  os::FrameReader frames;
  protocol::LogReport heard;  // All reports so far, as one.
  std::jthread worker;
};

constexpr Delays never{.sync = 24h, .retry = 24h};
constexpr Delays soon{.sync = 0s, .retry = 1ms};

TEST_F(LogService, ReportsARecordWhenItIsReadableAndSyncsAtTheEnd) {
  start(never);
  send(submission(1, log, 3));
  await_handled(1);
  EXPECT_EQ(os::read_file(log), records(1, 3));
  EXPECT_EQ(heard.synced_size(), 0);
  stop();
  ASSERT_EQ(heard.synced_size(), 1);
  EXPECT_EQ(heard.synced(0).path(), log);
  EXPECT_EQ(heard.synced(0).sequence(), 1U);
  EXPECT_EQ(heard.synced(0).offset(), records(1, 3).size());
}

TEST_F(LogService, KeepsTheOrderOfEntries) {
  start(soon);
  std::string expected;
  for (std::uint32_t sequence = 1; sequence <= 100; ++sequence) {
    send(submission(sequence, log));
    expected += records(sequence);
  }
  await_synced(100);
  EXPECT_EQ(os::read_file(log), expected);
  EXPECT_EQ(heard.handled_size(), 100);
}

TEST_F(LogService, WritesOnlyWhatItsPredecessorDidNot) {
  folder.write("log", records(1) + records(2).substr(0, 20));
  start(soon);
  for (const std::uint32_t sequence : {1, 2, 3}) send(doubted(sequence));
  send(protocol::LogOrder{});
  await_synced(3);
  EXPECT_EQ(os::read_file(log), records(1) + records(2) + records(3));
  EXPECT_THAT(heard.handled(), ElementsAre(1, 2, 3));
}

TEST_F(LogService, LeavesDoubtfulEntriesAloneUnlessAllOfThemCome) {
  folder.write("log", records(1) + records(2));
  start(soon);
  send(doubted(1));
  stop();
  EXPECT_EQ(heard.synced_size(), 0);  // A mark at the log's end would have the second written again.
}

TEST_F(LogService, CutsLongNewsIntoSmallReports) {
  protocol::LogOrder order;
  for (std::uint32_t sequence = 1; sequence <= 1000; ++sequence)
    *order.add_entries() = submission(sequence, log);
  start(never);
  send(order);
  ASSERT_TRUE(receive());
  EXPECT_LT(heard.handled_size(), 1000);
  await_handled(1000);
}

TEST_F(LogService, DropsTheOrdersOfADaemonThatDiedBeforeItsTurn) {
  send(submission(1, log));
  ours.close();
  start(soon);
  worker.join();
  EXPECT_FALSE(std::filesystem::exists(log));
}

TEST_F(LogService, MakesADeletedLogAgain) {
  start(never);
  send(submission(1, log));
  await_handled(1);
  std::filesystem::remove(log);
  send(submission(2, log));
  await_handled(2);
  EXPECT_EQ(os::read_file(log), records(2));
}

TEST_F(LogService, GivesUpOnLogsThatCanNeverBeWritten) {
  ASSERT_EQ(::mkfifo((folder / "fifo").c_str(), 0600), 0);
  start(soon);
  std::uint32_t sequence = 0;
  for (const std::string& path : {folder / "missing/log", folder / "fifo", std::string{"/dev/null"}}) {
    send(submission(++sequence, path));
    await_synced(sequence);
  }
  EXPECT_THAT(heard.handled(), ElementsAre(1, 2, 3));
  EXPECT_THAT(heard.problems(), ElementsAre(HasSubstr("missing/log': No such file"), HasSubstr("fifo")));
}

TEST_F(LogService, OutlastsAFullDiskWithNoRecordTornOrDoubled) {
  start(soon);
  {
    const FullDisk full{records(1, 2).size() + 30};
    send(submission(1, log, 5));
    await_handled(1);
    send(submission(2, log));
    await_handled(2);
  }
  await_synced(2);
  EXPECT_EQ(os::read_file(log), records(1, 5) + records(2));
  EXPECT_EQ(heard.problems_size(), 1);
}

TEST_F(LogService, LeavesToItsSuccessorWhatAFullDiskRefused) {
  start(never);
  {
    const FullDisk full{records(1, 2).size() + 30};
    send(submission(1, log, 5));
    stop();
  }
  EXPECT_EQ(os::read_file(log), records(1, 2));
  EXPECT_EQ(heard.synced_size(), 0);
}

TEST_F(LogService, ServesALogPerJob) {
  constexpr int count = 1500;
  protocol::LogOrder order;
  for (int i = 1; i <= count; ++i) *order.add_entries() = submission(i, log + std::to_string(i));
  start(never);
  send(order);
  stop();
  EXPECT_EQ(heard.synced_size(), count);
  EXPECT_EQ(heard.problems_size(), 0);
  EXPECT_EQ(os::read_file(log + "777"), records(777));
}

}  // namespace
}  // namespace roost::worker
