// The log worker's orders, and the records that supervisors leave.
#include "eventlog/reader.h"
#include "keeper/record_file.h"
#include "os/frames.h"
#include "target.h"
#include "wire.h"
#include "worker/log_file.h"

namespace roost::fuzz {
namespace {

using protocol::Event;

/// Each event must become one record for each of its jobs, and only one, whatever text it holds and however
/// often it is ordered.
void try_log_order(std::string_view input) {
  const auto entry = std::make_shared<protocol::LogEntry>();
  if (!entry->ParseFromString(std::string{input})) return;
  std::size_t expected = 0;
  for (Event& event : *entry->mutable_events()) {
    event.set_count(event.count() % 4);
    if (event.kind_case() != Event::KIND_NOT_SET) expected += event.count();
  }
  entry->set_umask(0);
  const worker::Entry entries[]{entry};
  worker::append_entries("job.log", entries, std::nullopt);
  const std::string log = os::read_file("job.log");

  eventlog::Reader reader;
  reader.feed(log);
  std::size_t records = 0;
  while (reader.next()) ++records;
  expect(records == expected, "each event is one record");
  worker::append_entries("job.log", entries, 0);
  expect_same(os::read_file("job.log"), log, "an order that was carried out adds nothing");
}

std::vector<std::string> log_entries() {
  Event::RunEnd end;
  end.mutable_exit()->set_code(1);
  end.mutable_usage()->set_user_cpu_ms(1500);
  end.add_booked()->set_name("Cpus");
  end.mutable_booked(0)->set_amount(1);
  end.set_reason("reason");
  std::vector<Event> events(7);
  events[0].mutable_submitted()->set_notes("DAG Node: A");
  events[1].mutable_executing()->set_slot("slot1_1@head");
  *events[2].mutable_evicted() = *events[3].mutable_terminated() = end;
  events[4].mutable_held()->set_reason("reason");
  events[5].mutable_start_error()->mutable_hold()->set_reason("reason");
  events[6].set_note("note");

  std::vector<std::string> examples;
  for (Event& event : events) {
    event.set_set(1);
    event.set_count(2);
    event.set_at(1'750'000'000'000);
    event.set_host("head");
    protocol::LogEntry entry;
    *entry.add_events() = event;
    examples.push_back(entry.SerializeAsString());
  }
  return examples;
}

void try_run_record(std::string_view input) {
  for (const std::string& bytes : {std::string{input}, os::make_frame(input)}) {
    os::write_file("record", bytes);
    const auto record = keeper::RecordFile::open("record").load(1);
    expect(!record || record->state().run() == 1, "a record is of the run that it is read for");
  }
}

std::vector<std::string> run_records() {
  launch::RunRecord record;
  record.mutable_state()->set_run(1);
  record.add_folders("/work/scratch");
  return {record.SerializeAsString()};
}

const Target log_order{"log-order", try_log_order, log_entries};
const Target run_record{"run-record", try_run_record, run_records};

}  // namespace
}  // namespace roost::fuzz
