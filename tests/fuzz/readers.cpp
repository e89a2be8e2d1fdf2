// What other programs have written, and the small values that people type.
#include "client/periods.h"
#include "config/address.h"
#include "dialects/condor/logged_jobs.h"
#include "dialects/posix/tasks.h"
#include "engines/condor_options.h"
#include "engines/condor_slots.h"
#include "engines/htcondor.h"
#include "engines/sbatch_options.h"
#include "engines/slurm.h"
#include "eventlog/reader.h"
#include "files.h"
#include "os/file.h"
#include "protocol/token.h"
#include "simulator/nodes.h"
#include "simulator/swf.h"
#include "target.h"
#include "tenant/grant.h"
#include "term/harmless.h"
#include "term/width.h"
#include "term/xml.h"
#include "text/quantities.h"

namespace roost::fuzz {
namespace {

constexpr Time now = from_millis(1'750'000'000'000);

std::string records_in(std::string_view log, std::size_t piece) {
  eventlog::Reader reader;
  std::string records;
  for (std::size_t at = 0; at < log.size(); at += piece) {
    reader.feed(log.substr(at, piece));
    while (const auto record = reader.next()) records += to_string(record->job) + ' ' + record->text;
  }
  return records;
}

void try_event_log(std::string_view input) {
  expect_same(records_in(input, 7), records_in(input, input.size()), "a log reads the same in pieces");
  engines::ending_in_log(input);
  os::write_file("job.log", input);
  accepts([] { condor::jobs_in_log("job.log"); });
}

void try_workload(std::string_view input) {
  os::write_file("input", input);
  accepts([] { simulator::read_swf("input", true); });
  accepts([] { simulator::MachineList{}.add_file("input"); });
}

void try_values(std::string_view input) {
  using text::SizeUnit;
  for (const SizeUnit unit : {SizeUnit::byte, SizeUnit::kib, SizeUnit::mib}) {
    const auto size = text::parse_size(input, unit);
    if (!size) continue;
    expect(*size >= 0, "no size is negative");
    text::format_size(*size, unit);
    text::exact_size(*size, unit);
  }
  if (const auto duration = text::parse_duration(input)) {
    expect(duration->count() >= 0, "no duration is negative");
    text::format_duration(*duration);
  }
  if (const auto moment = client::parse_moment(input, now)) client::start_of(client::Every::week, *moment);
  parse_job_pattern(input);
  if (const auto token = protocol::parse_token(input))
    expect_same(protocol::parse_token(to_text(*token)).value().secret, token->secret, "a token reads back");
  accepts([&] { config::parse_address(input); });
  config::objection_to_node_name(input);
  accepts([&] {
    const auto tasks = posix::Tasks::parse(input);
    if (!tasks) return;
    expect(posix::Tasks::parse(tasks->text()).value().size() == tasks->size(), "tasks read back the same");
    expect(tasks->proc_of(tasks->task_of(tasks->size() - 1)) == tasks->size() - 1, "a task has one job");
  });

  const std::string line = text::printable(input);
  expect(!text::has_control_characters(line), "printable text has no control characters");
  expect(term::display_width(term::cut_to_width(line, 9)) <= 9, "text that is cut fits");
  term::wrap(line, 9);
  term::harmless(input);
  term::xml_text(input);
  text::printable_shell_word(input);
}

void read_listings(std::string_view input) {
  accepts([&] { engines::read_squeue(input, "tag"); });
  accepts([&] {
    std::vector<classad::Ad> ads = engines::read_ads(input, "condor_q");
    if (ads.empty()) return;
    const classad::Ad job = ads.front();
    accepts([&] { engines::read_condor_job(job); });
    engines::attributes_to_fetch(job);
    std::ranges::for_each(ads, engines::vacate);
    engines::keep_matching(ads, job);
    if (!ads.empty()) engines::least_share(ads, "Memory", 4);
  });
}

/// The input is the output of squeue, condor_q and condor_status, and also an outlet's submit arguments, an
/// allocation's variables and its slot's ad.
void try_cluster(std::string_view input) {
  read_listings(input);
  protocol::Outlet outlet;
  outlet.mutable_shape()->set_cpus(4);
  outlet.mutable_shape()->set_time_ms(3'600'000);
  tenant::Surroundings surroundings{.machine_ad = std::string{input},
                                    .affinity = {0, 1},
                                    .threads = 8,
                                    .memory_mib = 16'384,
                                    .allowed_memory_mib = 8192,
                                    .now = now};
  for (const std::string_view line : text::split(input, "\n")) {
    outlet.mutable_route()->add_submit_arguments(std::string{line});
    surroundings.variables.emplace(line.substr(0, line.find('=')), line.substr(line.find('=') + 1));
  }
  accepts([&] { engines::sbatch_options(outlet); });
  accepts([&] { engines::condor_options(outlet); });
  for (const auto engine : {protocol::Outlet::SLURM, protocol::Outlet::HTCONDOR}) {
    protocol::Ticket ticket;
    ticket.set_engine(engine);
    *ticket.mutable_shape() = outlet.shape();
    accepts([&] { tenant::settings_for(tenant::read_grant(ticket, surroundings), "node"); });
  }
}

const Target event_log{"event-log", try_event_log};
const Target workload{"workload", try_workload};
const Target values{"values", try_values};
const Target cluster{"cluster", try_cluster};

}  // namespace
}  // namespace roost::fuzz
