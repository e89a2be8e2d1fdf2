// The keeper's orders, the records that supervisors leave, and the text that both read.
#include "keeper/keeper.h"

#include <sys/stat.h>

#include "far_end.h"
#include "files.h"
#include "jail.h"
#include "keeper/apart.h"
#include "keeper/cgroup.h"
#include "keeper/child.h"
#include "keeper/record_file.h"
#include "keeper/shared_install.h"
#include "os/frames.h"
#include "os/identity.h"
#include "os/memory.h"
#include "os/socket.h"
#include "target.h"
#include "text/strings.h"
#include "traps.h"
#include "wire.h"

namespace roost::fuzz {
namespace {

/// The fields of an input. The records are there before the keeper starts.
enum Part : std::uint32_t { order = 1, old_record, new_agent, worker, stranger, settings };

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

void leave_files(std::string_view input) {
  ::mkdir("runs", 0700);
  os::write_file(os::shared_install::settings, "");
  for (const Field& part : fields_of(input)) {
    if (part.number == old_record) leave_record(part.as<launch::RunRecord>());
    if (part.number == settings) os::write_file(os::shared_install::settings, part.bytes);
  }
}

/// The jail refuses each fork. It must report on each run that it is told to start, and leave once it has no
/// agent.
void try_keeper(std::string_view input) {
  leave_files(input);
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

/// As the keeper's child would, before it becomes the user.
void admit(const launch::User& user) {
  accepts([&] {
    const keeper::Owner owner = keeper::admit_owner(user, ada);  // Every folder is hers.
    expect(owner.uid >= ada ||
               os::read_file(os::shared_install::settings).find(user.name()) != std::string::npos,
           "a system account is admitted only by name");
  });
}

/// Its forks are pretended, so runs stay live.
void try_system_keeper(std::string_view input) {
  leave_files(input);
  Steps steps{input};
  FarEnd agent, visitor{os::File{}};
  std::optional<PretendedPeer> peer;
  const PretendedRoot root;
  const PretendedForks forks;
  const WhenIdle when_idle{[&] {
    expect(visitor.heard().empty() && !visitor.is_there(), "only the daemon's account is heard");
    agent.heard();
    const Field& step = steps.next();
    peer.emplace(step.number == stranger ? ben : roost_account);
    if (step.number == stranger) visitor = FarEnd{os::connect_to(os::shared_install::keeper_socket)};
    if (step.number == new_agent) agent = FarEnd{os::connect_to(os::shared_install::keeper_socket)};
    if (step.number == order) agent.say_frame(step.bytes);
    if (step.number != worker) return true;
    os::connect_to(os::shared_install::workers_socket);
    admit(step.as<launch::WorkerLaunch>().user());
    return true;
  }};
  accepts(keeper::keep_shared);
}

/// The input is root's roost.conf, a file of a cgroup, what a stager prints, and a user's ids and home.
void try_keeper_text(std::string_view input) {
  const std::string_view text = unpack(input);
  os::write_file(os::shared_install::settings, text);
  keeper::plain_setting("ALLOW_SYSTEM_ACCOUNTS");
  accepts([] { os::is_system_account(ben); });
  keeper::value_in(text, "oom");
  accepts([&] { os::memory_limit_bytes(text, work_folder); });
  launch::RunState state;
  keeper::note_staged_in(state, text);
  state.mutable_exit()->set_code(EIO);
  keeper::failure_of_task(launch::Failure::STAGE_IN, state.exit(), text);

  keeper::Owner owner{.home = std::string{text}};
  for (const std::string_view word : text::split(text))
    owner.groups.push_back(
        std::exchange(owner.gid, std::exchange(owner.uid, text::to_number<uid_t>(word).value_or(0))));
  expect_same(keeper::Owner::from_text(owner.to_text()).to_text(), owner.to_text(), "an owner reads back");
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

std::vector<std::string> system_orders() {
  std::vector<Field> parts{field(settings, "BASE_CGROUP = jobs\nALLOW_SYSTEM_ACCOUNTS = roost # root\n"),
                           field(stranger)};
  for (const std::string name : {"ada", "ben", "ben", "roost", "root"}) {
    launch::WorkerLaunch launch;
    launch.mutable_user()->set_name(name);
    launch.mutable_user()->set_folder("/work/" + name);
    parts.push_back(field(worker, launch));
  }
  return {to_wire(parts), to_wire({field(new_agent)}) + orders().front()};
}

const Target run_record{"run-record", try_run_record, run_records};
const Target keepers_orders{"keeper", try_keeper, orders};
const Target system_keeper{"system-keeper", try_system_keeper, system_orders};
const Target keeper_text{"keeper-text", try_keeper_text};

}  // namespace
}  // namespace roost::fuzz
