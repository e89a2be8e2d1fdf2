#include "worker/log_file.h"

#include <sys/stat.h>

#include <gtest/gtest.h>

#include "os/file.h"
#include "temporary_folder.h"
#include "worker/entries.h"

namespace roost::worker {
namespace {

class LogFile : public testing::Test {
 protected:
  /// The log after sets 1 (two jobs) and 2 (one job) have been appended to `before`.
  std::string mended(const std::string& before, std::optional<std::uint64_t> doubtful_from) const {
    folder.write("log", before);
    const std::vector<Entry> entries{std::make_shared<protocol::LogEntry>(submission(1, path, 2)),
                                     std::make_shared<protocol::LogEntry>(submission(2, path))};
    const Appended appended = append_entries(path, entries, doubtful_from);
    std::string after = os::read_file(path);
    EXPECT_EQ(appended.end, after.size());
    return after;
  }

  TemporaryFolder folder;
  std::string path = folder / "log";
  std::string all = records(1, 2) + records(2);
  std::string other = records(9);
};

TEST_F(LogFile, IsCompletedWhereverItsWriterWasKilled) {
  for (const std::string& earlier : {std::string{}, other}) {
    for (std::size_t cut = 0; cut <= all.size(); ++cut) {
      ASSERT_EQ(mended(earlier + all.substr(0, cut), earlier.size()), earlier + all) << cut;
    }
  }
}

TEST_F(LogFile, MayBeSharedWithOtherWriters) {
  const std::string before = other + records(1) + other + "junk\n";
  EXPECT_EQ(mended(before, 0), before + all.substr(records(1).size()));
}

TEST_F(LogFile, RecordsBeforeTheMarkDoNotCount) {
  const std::string before = other + records(1);
  EXPECT_EQ(mended(before, before.size()), before + all);
}

TEST_F(LogFile, IsNotSearchedUnlessDoubtful) { EXPECT_EQ(mended(all, std::nullopt), all + all); }

TEST_F(LogFile, IsSearchedFromItsStartIfItWasReplaced) {
  EXPECT_EQ(mended(other + records(1), 100'000), other + all);
  EXPECT_EQ(mended(all, other.size()), all);
  EXPECT_EQ(mended(records(2), other.size()), records(2));  // Set 1 went with the file that was deleted.
}

TEST_F(LogFile, IsMadeUnderTheSubmittersUmaskAndTakesAHugeSet) {
  const std::vector<Entry> entries{std::make_shared<protocol::LogEntry>(submission(1, path, 20'000))};
  append_entries(path, entries, std::nullopt);
  append_entries(path, entries, 0);
  EXPECT_TRUE(os::read_file(path) == records(1, 20'000));
  struct stat status{};
  ASSERT_EQ(::stat(path.c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0137, 0U);
}

}  // namespace
}  // namespace roost::worker
