// The keeper's orders, and the records that supervisors leave. The jail refuses each fork.
#include "keeper/keeper.h"

#include <sys/stat.h>

#include "far_end.h"
#include "files.h"
#include "jail.h"
#include "keeper/record_file.h"
#include "os/frames.h"
#include "os/socket.h"
#include "target.h"
#include "traps.h"
#include "wire.h"

namespace roost::fuzz {
namespace {

/// The fields of an input. The records are there before the keeper starts.
enum Part : std::uint32_t { order = 1, old_record, new_agent };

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

void leave_record(launch::RunRecord record) {
  for (std::string& folder : *record.mutable_folders()) folder = within_work(folder);
  if (!record.cgroup().empty()) record.set_cgroup(within_work(record.cgroup()));
  os::write_file(fmt::format("runs/{}", record.state().run()), os::make_frame(record.SerializeAsString()));
}

/// It must report on each run that it is told to start, and leave once it has no agent.
void try_keeper(std::string_view input) {
  ::mkdir("runs", 0700);
  for (const Field& part : fields_of(input)) {
    if (part.number == old_record) leave_record(part.as<launch::RunRecord>());
  }
  const std::string socket = fmt::format("{}/keeper.sock", sockets_folder);
  Steps steps{input};
  FarEnd agent;
  std::set<std::uint64_t> launched, reported;
  const WhenIdle when_idle{[&] {
    for (const std::string& frame : agent.frames_heard()) {
      const auto report = parsed<launch::Report>(frame);
      for (const launch::RunState& state : report.runs()) reported.insert(state.run());
    }
    expect(std::ranges::includes(reported, launched), "each launch is reported on");
    expect(agent.is_there(), "a keeper with no agent and no supervisor leaves");
    if (steps.are_over()) {
      agent.hang_up();
      return true;
    }
    const Field& step = steps.next();
    if (step.number == new_agent) agent = FarEnd{os::connect_to(socket)};
    if (step.number != order) return true;
    const auto given = step.as<launch::Order>();
    if (given.has_launch() && given.launch().after() == 0) launched.insert(given.launch().run());
    agent.say_frame(step.bytes);
    return true;
  }};
  accepts([&] {
    keeper::keep({.lock = "keeper.lock", .socket = socket, .runs = "runs", .home = work_folder},
                 agent.take_line());
  });
}

std::vector<std::string> orders() {
  std::vector<Field> parts;
  for (const launch::RunState::Stage stage : {launch::RunState::EXECUTING, launch::RunState::ENDED}) {
    launch::RunRecord record;
    record.set_boot_id("boot");
    record.set_marker("A=1");
    record.set_cgroup("cgroup");
    record.set_warrant("warrant");
    record.add_folders("scratch");
    record.mutable_program()->set_pid(7);
    record.mutable_state()->set_run(parts.size() + 1);
    record.mutable_state()->set_stage(stage);
    parts.push_back(field(old_record, record));
  }
  const auto start = [&](std::uint64_t run, std::uint64_t after) {
    launch::Order given;
    given.mutable_launch()->set_run(run);
    given.mutable_launch()->set_after(after);
    given.mutable_launch()->mutable_program()->set_path("/bin/true");
    parts.push_back(field(order, given));
  };
  start(3, 0);
  start(4, 3);
  for (const auto verb : {launch::Control::STOP, launch::Control::RECALL, launch::Control::FORGET}) {
    launch::Order given;
    given.mutable_control()->set_run(2);
    given.mutable_control()->set_verb(verb);
    parts.push_back(field(order, given));
  }
  parts.push_back(field(new_agent));
  start(5, 0);
  return {to_wire(parts)};
}

const Target run_record{"run-record", try_run_record, run_records};
const Target keepers_orders{"keeper", try_keeper, orders};

}  // namespace
}  // namespace roost::fuzz
