#include "store/store.h"

#include <gmock/gmock.h>

#include "os/file.h"
#include "temporary_folder.h"

namespace roost::store {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

protocol::Stretch stretch(SetId set, std::uint32_t first, std::uint32_t count) {
  protocol::Stretch jobs;
  jobs.set_set(set);
  jobs.set_first(first);
  jobs.set_count(count);
  return jobs;
}

Changes new_set(SetId id) {
  Changes changes{.counters = Counters{.next_set = id + 1}};
  changes.submissions.push_back({{"key", id}, std::make_shared<protocol::Submission>()});
  changes.sets.emplace_back().set_id(id);
  changes.queued.push_back(stretch(id, 0, 10));
  return changes;
}

struct Storing : testing::Test {
  TemporaryFolder folder;
  std::string path = folder / "queue.db";
};

TEST_F(Storing, WhatWasCommittedIsThereAfterReopening) {
  Store{path}.commit(new_set(1));
  const Recovered recovered = Store{path}.recover();
  EXPECT_EQ(recovered.counters.next_set, 2);
  EXPECT_EQ(recovered.sets.size(), 1);
  EXPECT_EQ(recovered.queue.at(0).count(), 10);
  EXPECT_EQ(recovered.keys.at(0).key, "key");
}

TEST_F(Storing, ACommitThatFailsLeavesNoPartOfItself) {
  Store{path}.commit(new_set(1));
  Changes clash = new_set(2);
  clash.submissions.push_back(new_set(1).submissions.front());
  EXPECT_THROW(Store{path}.commit(clash), std::runtime_error);
  EXPECT_EQ(Store{path}.recover().counters.next_set, 2);
}

TEST_F(Storing, ALaterFormatIsRefusedUntouched) {
  Store{path}.commit(new_set(1));
  EXPECT_EQ(os::read_file(path).at(63), format_version);  // The last byte of SQLite's user_version.
  Database{path}.script("PRAGMA user_version = 99");
  const std::string before = os::read_file(path);
  EXPECT_THAT([&] { Store{path}; }, ThrowsMessage<std::runtime_error>(HasSubstr("format 99")));
  EXPECT_EQ(os::read_file(path), before);
}

TEST_F(Storing, AnotherProgramsDatabaseIsRefused) {
  Database{path}.script("CREATE TABLE notes(text)");
  EXPECT_THAT([&] { Store{path}; }, ThrowsMessage<std::runtime_error>(HasSubstr("not a store of roost's")));
}

TEST_F(Storing, TheHistoryComesInPagesWithNoJobMissedOrDoubled) {
  Store store{path};
  Changes changes;
  for (std::uint32_t proc = 0; proc < 4500; ++proc) changes.finished.push_back(stretch(1, proc, 1));
  store.commit(changes);

  protocol::ListJobs request;
  std::uint32_t expected = 4500;
  do {
    const protocol::JobPage page = store.list_history(request);
    for (const protocol::Stretch& jobs : page.stretches()) ASSERT_EQ(jobs.first(), --expected);
    page.has_cursor() ? request.set_cursor(page.cursor()) : request.clear_cursor();
  } while (request.has_cursor());
  EXPECT_EQ(expected, 0);
}

TEST_F(Storing, AMarkDropsEntriesAndSaysWhereDoubtBegins) {
  Store store{path};
  Changes changes;
  for (const int sequence : {1, 2}) {
    changes.log_entries.emplace_back().set_sequence(sequence);
    changes.log_entries.back().set_path("/log");
  }
  protocol::LogMark& mark = changes.log_marks.emplace_back();
  mark.set_path("/log");
  mark.set_sequence(1);
  mark.set_offset(77);
  store.commit(changes);

  const protocol::LogOrder outbox = store.outbox();
  ASSERT_EQ(outbox.entries_size(), 1);
  EXPECT_EQ(outbox.entries(0).sequence(), 2);
  EXPECT_EQ(outbox.doubtful(0).offset(), 77);
}

}  // namespace
}  // namespace roost::store
