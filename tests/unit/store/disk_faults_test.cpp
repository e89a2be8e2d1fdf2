// A store's whole life, with a fault at each step of the disk's in turn. ROOST_DISK_STRIDE=1 tries every
// step, and not only a share of them.
#include <cstdlib>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "store/backup.h"
#include "store/faulty_disk.h"
#include "store/store.h"
#include "temporary_folder.h"

namespace roost::store {
namespace {

using Fault = FaultyDisk::Fault;

constexpr SetId sets = 12;
constexpr std::uint32_t jobs_in_a_set = 2;
constexpr std::uint64_t jobs_remembered = std::uint64_t{4} * jobs_in_a_set;

protocol::Stretch job(SetId set, std::uint32_t proc, protocol::Phase phase) {
  protocol::Stretch jobs;
  jobs.set_set(set);
  jobs.set_first(proc);
  jobs.set_count(1);
  jobs.mutable_record()->set_phase(phase);
  return jobs;
}

/// Each set is submitted, and its jobs end one by one. The submissions are large enough for the log to be
/// copied into the file and begun again, and for the pages of forgotten ones to be given back.
std::vector<Changes> story() {
  std::vector<Changes> commits;
  for (SetId id = 1; id <= sets; ++id) {
    protocol::SetInfo set;
    set.set_id(id);
    set.set_owner("ada");
    set.set_job_count(jobs_in_a_set);
    auto submission = std::make_shared<protocol::Submission>();
    submission->add_environment(std::string(id <= 4 ? 330'000 : 3000, static_cast<char>('a' + id)));
    Changes& submit =
        commits.emplace_back(Changes{.submissions = {{{"key", id}, submission}}, .sets = {set}});
    for (std::uint32_t proc = 0; proc < jobs_in_a_set; ++proc)
      submit.queued.push_back(job(id, proc, protocol::WAITING));
    for (std::uint32_t proc = 0; proc < jobs_in_a_set; ++proc) {
      set.set_finished_at(proc + 1 == jobs_in_a_set ? id : 0);
      commits.push_back(
          {.sets = {set}, .dequeued = {{id, proc}}, .finished = {job(id, proc, protocol::SUCCEEDED)}});
      commits.back().charges.emplace_back().set_user("ada");
    }
  }
  for (std::uint64_t done = 0; Changes & changes : commits) {
    changes.counters = Counters{.next_run = ++done + 1};
    changes.log_entries.emplace_back().set_sequence(done);
  }
  return commits;
}

/// A hash of every row, or SQLite's complaint.
std::string contents_of(const std::string& path) {
  Database database{path};
  database.script("PRAGMA locking_mode = EXCLUSIVE");
  Rows verdict = database.query("PRAGMA integrity_check");
  if (verdict.next() && verdict.bytes(0) != "ok") return std::string{verdict.bytes(0)};
  std::string all;
  for (Rows rows = database.query(R"sql(
           SELECT next_run, forgetting FROM pool UNION ALL SELECT id, submission FROM submissions
           UNION ALL SELECT id, info FROM sets UNION ALL SELECT jobs, bytes FROM histories
           UNION ALL SELECT set_id, stretch FROM queue UNION ALL SELECT id, stretch FROM history
           UNION ALL SELECT sequence, entry FROM outbox UNION ALL SELECT span, user FROM usage)sql");
       rows.next();)
    all += fmt::format("{} {}, ", rows.integer(0), std::hash<std::string_view>{}(rows.bytes(1)));
  return fmt::format("{:x}", std::hash<std::string>{}(all));
}

class DiskFaults : public testing::TestWithParam<Fault> {
 protected:
  /// As a daemon would: it goes on from where the store is, and stops at a failure. Returns how many commits
  /// have been acknowledged.
  std::size_t live(std::size_t until) {
    std::size_t done = 0;
    try {
      Store store{path};
      store.limit_history(jobs_remembered);
      for (done = store.recover().counters.next_run - 1; done < until; ++done) {
        while (store.is_forgetting()) store.commit({});
        store.commit(commits[done]);
      }
    } catch (const Damaged& damage) {
      ADD_FAILURE() << damage.what();
    } catch (const std::runtime_error&) {
      return done;
    }
    return done;
  }

  const std::vector<Changes> commits = story();
  TemporaryFolder folder;
  std::string path = folder / "queue.db";
};

TEST_P(DiskFaults, WhatWasAcknowledgedStaysAndNothingStaysInPart) {
  std::vector<std::string> states;
  std::size_t steps = 0;
  {
    const FaultyDisk disk;
    for (std::size_t done = 0; done <= commits.size(); ++done) {
      ASSERT_EQ(live(done), done);
      states.push_back(contents_of(path));
    }
    remove_store(path);
    const std::size_t before = disk.steps();
    live(commits.size());
    steps = disk.steps() - before;
  }

  const char* wanted = std::getenv("ROOST_DISK_STRIDE");
  const std::size_t stride = wanted == nullptr ? 31 : std::stoul(wanted);
  std::size_t failures = 0, tries = 0;
  for (std::size_t step = 0; step < steps; step += stride, ++tries) {
    SCOPED_TRACE(fmt::format("the fault is at step {}", step));
    remove_store(path);
    FaultyDisk disk;
    disk.plan(GetParam(), step);
    const std::size_t acknowledged = live(commits.size());
    failures += acknowledged < commits.size() ? 1 : 0;
    if (GetParam() == Fault::power_cut) disk.lose_power(step % 2 == 0 ? std::nullopt : std::optional{step});
    disk.mend();

    // The commit that failed may be there too, unless the disk was full: then its caller was told so.
    const std::size_t found = live(0);
    ASSERT_GE(found, acknowledged);
    ASSERT_LE(found, acknowledged + (GetParam() == Fault::full ? 0 : 1));
    ASSERT_EQ(contents_of(path), states.at(found));
    ASSERT_EQ(live(commits.size()), commits.size());
    ASSERT_EQ(contents_of(path), states.back());
  }
  EXPECT_GT(failures, 0);
  fmt::print("{} of {} steps were tried, and {} of them failed a commit\n", tries, steps, failures);
}

std::string name_of(const testing::TestParamInfo<Fault>& fault) {
  return std::array{"PowerCut", "FullDisk", "IoError"}.at(fault.index);
}

INSTANTIATE_TEST_SUITE_P(, DiskFaults, testing::Values(Fault::power_cut, Fault::full, Fault::io_error),
                         name_of);

}  // namespace
}  // namespace roost::store
