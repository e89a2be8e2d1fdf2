#include "eventlog/record_text.h"

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include <gmock/gmock.h>

namespace roost::eventlog {
namespace {

using protocol::Event;
using testing::HasSubstr;

class Records : public testing::Test {
 protected:
  Records() {
    ::setenv("TZ", "EAST-2", 1);
    ::tzset();
    event.set_set(4);
    event.set_at(1798194562'500);
    event.set_host("pool");
  }

  std::string text(std::uint32_t proc = 0) const {
    std::string log;
    RecordText{event}.append_to(log, proc);
    return log;
  }

  /// What follows the time.
  std::string body() const { return text().substr(38); }

  template <typename Message>
  static void book(Message& message, const char* name, std::int64_t amount, const char* id = nullptr) {
    protocol::Resource& resource = *message.add_booked();
    resource.set_name(name);
    resource.set_amount(amount);
    if (id != nullptr) resource.add_ids(id);
  }

  Event event;
};

TEST_F(Records, AGangsMembersHaveRecordsOfTheirOwn) {
  event.set_rank(0);
  event.mutable_executing();
  EXPECT_THAT(text(),
              testing::StartsWith("014 (004.000.000) 2026-12-25 12:29:22 Node 0 executing on host: <"));
  event.set_rank(2);
  event.mutable_terminated()->mutable_exit()->set_code(3);
  EXPECT_THAT(text(), testing::StartsWith("015 (004.000.000) 2026-12-25 12:29:22 Node 2 terminated.\n"
                                          "\t(1) Normal termination (return value 3)\n"));
  EXPECT_THAT(text(), HasSubstr("Total Bytes Received By Node\n"));
}

TEST_F(Records, ASubmissionHasLocalTimePaddedIdsAndIndentedNotes) {
  event.mutable_submitted()->set_notes("DAG Node: A");
  event.mutable_submitted()->set_user_notes("mine");
  EXPECT_EQ(text(7),
            "000 (004.007.000) 2026-12-25 12:29:22 Job submitted from host: <127.0.0.1:0?alias=pool>\n"
            "    DAG Node: A\n    mine\n...\n");
  EXPECT_THAT(text(4294967295), testing::StartsWith("000 (004.4294967295.000) "));
}

TEST_F(Records, AStartDescribesTheSlot) {
  Event::Executing& executing = *event.mutable_executing();
  executing.set_slot("slot1_1@pool");
  executing.set_scratch("/DIR/dir_328");
  book(executing, "Memory", 128);
  book(executing, "GPUs", 1, "CUDA0");
  book(executing, "Cpus", 1);
  EXPECT_EQ(body(),
            "Job executing on host: <127.0.0.1:0?alias=pool>\n\tSlotName: slot1_1@pool\n"
            "\tAvailableGPUs = { GPUs_CUDA0 }\n\tCondorScratchDir = \"/DIR/dir_328\"\n"
            "\tCpus = 1\n\tGPUs = 1\n\tMemory = 128\n...\n");
}

TEST_F(Records, ATerminationHasUsageAndTheResourceTable) {
  Event::RunEnd& end = *event.mutable_terminated();
  end.mutable_exit()->set_code(3);
  end.mutable_usage()->set_user_cpu_ms(61'000);
  end.mutable_usage()->set_peak_memory_kib(4436);
  end.mutable_usage()->set_disk_kib(2);
  end.mutable_usage()->set_bytes_in(20);
  end.mutable_total_usage()->set_system_cpu_ms(90'061'000);
  end.mutable_total_usage()->set_bytes_out(7);
  end.set_execute_ms(122'000);
  end.set_busy_ms(123'000);
  book(end, "Cpus", 1);
  book(end, "Memory", 128);
  book(end, "Disk", 2048);
  book(end, "GPUs", 1, "CUDA0");
  EXPECT_EQ(body(),
            "Job terminated.\n"
            "\t(1) Normal termination (return value 3)\n"
            "\t\tUsr 0 00:01:01, Sys 0 00:00:00  -  Run Remote Usage\n"
            "\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  Run Local Usage\n"
            "\t\tUsr 0 00:00:00, Sys 1 01:01:01  -  Total Remote Usage\n"
            "\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  Total Local Usage\n"
            "\t0  -  Run Bytes Sent By Job\n"
            "\t20  -  Run Bytes Received By Job\n"
            "\t7  -  Total Bytes Sent By Job\n"
            "\t0  -  Total Bytes Received By Job\n"
            "\tPartitionable Resources :    Usage  Request Allocated Assigned\n"
            "\t   Cpus                 :     0.50        1         1 \n"
            "\t   Disk (KB)            :        2     2048      2048 \n"
            "\t   GPUs                 :                 1         1 \"CUDA0\"\n"
            "\t   Memory (MB)          :        5      128       128 \n"
            "\t   TimeExecute (s)      :      122                    \n"
            "\t   TimeSlotBusy (s)     :      123                    \n"
            "\n\tJob terminated of its own accord at 2026-12-25T10:29:22Z with exit-code 3.\n...\n");
}

TEST_F(Records, ASignalIsAnAbnormalTermination) {
  event.mutable_terminated()->mutable_exit()->set_signal(11);
  EXPECT_THAT(body(), HasSubstr("\t(0) Abnormal termination (signal 11)\n\t(0) No core file\n"));
  EXPECT_THAT(body(), HasSubstr("Z with signal 11.\n"));
}

TEST_F(Records, AWideValueWidensItsWholeColumn) {
  book(*event.mutable_evicted(), "Disk", 12345678901);
  EXPECT_THAT(body(), HasSubstr("\tPartitionable Resources :    Usage     Request   Allocated \n"
                                "\t   Disk (KB)            :        0 12345678901 12345678901 \n"));
}

TEST_F(Records, AnEvictionSaysWhetherTheJobEndedByItself) {
  event.mutable_evicted()->set_reason("why");
  EXPECT_THAT(body(), testing::StartsWith("Job was evicted.\n\t(0) CPU times\n"));
  event.mutable_evicted()->mutable_exit()->set_code(3);
  EXPECT_THAT(body(), HasSubstr("\t(0) Job terminated and was requeued\n"));
  EXPECT_THAT(body(), testing::EndsWith("By Job\n\t(1) Normal termination (return value 3)\n\twhy\n...\n"));
}

TEST_F(Records, ShortEventsReadAsHTCondorsDo) {
  const std::pair<void (*)(Event&), std::string> cases[] = {
      {[](Event& e) { e.mutable_image_size()->set_peak_memory_kib(4436); },
       "006 Image size of job updated: 4436\n\t5  -  MemoryUsage of job (MB)\n"
       "\t4436  -  ResidentSetSize of job (KB)\n"},
      {[](Event& e) { e.set_aborted("via condor_rm"); }, "009 Job was aborted.\n\tvia condor_rm\n"},
      {[](Event& e) { e.set_suspended(2); },
       "010 Job was suspended.\n\tNumber of processes actually suspended: 2\n"},
      {[](Event& e) { e.set_unsuspended(true); }, "011 Job was unsuspended.\n"},
      {[](Event& e) { e.mutable_held()->set_code(1); },
       "012 Job was held.\n\tReason unspecified\n\tCode 1 Subcode 0\n"},
      {[](Event& e) { e.set_released(""); }, "013 Job was released.\n"},
      {[](Event& e) { e.mutable_start_error()->set_slot("s@h"); },
       "021 Error from starter on s@h:\n\tReason unspecified\n\tCode 0 Subcode 0\n"},
      {[](Event& e) { e.set_transfer(Event::OUTPUT_FINISHED); }, "040 Finished transferring output files\n"},
  };
  for (const auto& [fill, expected] : cases) {
    fill(event);
    EXPECT_EQ(text().substr(0, 4) + body(), expected + "...\n");
  }
}

TEST_F(Records, NoTextCanAddALine) {
  const std::string forgery = "x\n...\r\n005 (004.000.000) 2026-12-25 12:29:22 Job terminated.\n...\n";
  event.set_host(forgery);
  event.mutable_submitted()->set_notes(forgery);
  EXPECT_EQ(std::ranges::count(text(), '\n'), 3);
  event.mutable_executing()->set_slot(forgery);
  event.mutable_executing()->set_scratch(forgery);
  book(*event.mutable_executing(), forgery.c_str(), 1, forgery.c_str());
  EXPECT_EQ(std::ranges::count(text(), '\n'), 5);
  event.mutable_held()->set_reason(forgery + std::string(100'000, 'x'));
  EXPECT_EQ(std::ranges::count(text(), '\n'), 4);
  EXPECT_LT(text().size(), 8192U);
}

TEST_F(Records, ANoteIsOneLineThatHTCondorHasRoomFor) {
  event.set_note("Raised");
  EXPECT_EQ(text(), "008 (004.000.000) 2026-12-25 12:29:22 Raised\n...\n");
  event.set_note("a\n...\n" + std::string(2000, 'x'));
  EXPECT_EQ(body().find('\n'), 1023U);
}

TEST_F(Records, AShareOfACardIsShownWithItsUse) {
  Event::RunEnd& end = *event.mutable_terminated();
  book(end, "GPUs", 1, "GPU-aa");
  end.mutable_booked(0)->set_part(0.5);
  end.set_execute_ms(10'000);
  end.mutable_usage()->set_gpu_ms(3'000);
  end.mutable_usage()->set_peak_gpu_memory_mib(900);
  EXPECT_THAT(text(), HasSubstr("GPUs                 :     0.30     0.50      0.50 \"GPU-aa\"\n"
                                "\t   GPUsMemory (MB)      :      900"));
}

TEST(BeginsWith, AllowsForAnotherTimeZoneAndNothingElse) {
  const std::string record = "011 (004.000.000) 2026-12-25 23:29:22 Job was unsuspended.\n...\n";
  const std::pair<std::string, bool> cases[] = {
      {record, true},
      {"011 (004.0", true},
      {"011 (004.000.000) 2026-12-26 05:14:22 Job was uns", true},
      {"011 (004.000.000) 2026-12-25 23:29:23 Job was uns", false},
      {"011 (004.000.000) 2026-12-28 23:29:22 Job was uns", false},
      {"011 (004.001.000) 2026-12-25 22:29:22 Job was uns", false},
      {"011 (004.000.000) 2026-12-25 22:29:22 Job was held", false},
      {record + "more", false},
  };
  for (const auto& [start, expected] : cases) EXPECT_EQ(begins_with(record, start), expected) << start;
}

}  // namespace
}  // namespace roost::eventlog
