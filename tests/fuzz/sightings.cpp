// What the watcher hears from the daemon and the driver, and what it finds in /proc.
#include "sightings.h"

#include <sys/stat.h>

#include "os/tree.h"
#include "target.h"
#include "watch/nvml.h"
#include "watch/watcher.h"
#include "wire.h"

namespace roost::fuzz {
namespace {

/// The fields of an input. A process is given as an Outsider, whose `since` is its parent.
enum Step : std::uint32_t { look = 1, reading, process, process_ends, milliseconds_pass, mig_minors };

constexpr double most_cores = 4096;

/// Its name and its arguments are its owner's to choose, and the rest is as the kernel writes it.
void show_process(const protocol::Outsider& shown, std::int64_t ticks) {
  const std::string folder = fmt::format("proc/{}", shown.pid());
  const double cores = shown.cores() >= 0 && shown.cores() <= most_cores ? shown.cores() : 0;
  const auto cpu = static_cast<std::int64_t>(cores * static_cast<double>(ticks));
  ::mkdir(folder.c_str(), 0755);
  os::write_file(folder + "/stat",
                 fmt::format("{} ({}) R {} 0 0 0 0 0 0 0 0 0 {} 0 0 0 20 0 1 0 5 0 {} 0\n", shown.pid(),
                             shown.program(), shown.since(), cpu, shown.memory_mib()));
  os::write_file(folder + "/status",
                 fmt::format("Name:\tx\nUid:\t1001\nRssAnon:\t{} kB\n", shown.memory_mib() << 10));
  std::string line;
  for (const std::string& word : shown.arguments()) line += word + '\0';
  os::write_file(folder + "/cmdline", line);
}

/// Returns the last report.
watch::Report watch_over(std::string_view input) {
  ::mkdir("proc", 0755);
  os::write_file("proc/meminfo", "MemTotal: 16000000 kB\nAnonPages: 8000000 kB\n");
  watch::Watcher watcher{watch::ProcessTable{"proc"}};
  watch::Reading latest;
  watch::Report report;
  Duration now = std::chrono::minutes{1};
  for (const Field& step : fields_of(with_sane_numbers(input))) {
    if (step.number == reading) latest = step.as<watch::Reading>();
    if (step.number == process) show_process(step.as<protocol::Outsider>(), now.count() / 10);
    if (step.number == process_ends) os::remove_tree(fmt::format("proc/{}", step.value));
    if (step.number == milliseconds_pass) now += Duration{step.value % 10'000'000};
    if (step.number == mig_minors) watch::slice_minors(step.bytes, 0, 1, 0);
    if (step.number != look) continue;
    const auto order = step.as<watch::Look>();
    report = watcher.look(order, latest, {order.runs().begin(), order.runs().end()}, now);
  }
  return report;
}

void try_watcher(std::string_view input) { watch_over(input); }

std::string a_busy_machine() {
  watch::Look order;
  order.set_at(1'750'000'000'000);
  order.set_grace_ms(1000);
  order.set_neighbours_mark("/local/pipes.sock");
  (*order.mutable_card_ids())["GPU-1234"] = "GPU-1234";
  (*order.mutable_runs())[10] = 1;
  watch::Reading cards;
  watch::Activity& card = *cards.add_cards();
  card.set_uuid("GPU-1234");
  card.set_memory_mib(16'000);
  card.set_used_mib(6000);
  card.set_load(0.5);

  std::vector<Field> steps;
  for (const auto& [pid, parent] : {std::pair{10, 1}, {11, 10}, {20, 1}}) {
    protocol::Outsider shown;
    shown.set_pid(pid);
    shown.set_since(parent);
    shown.set_program("python");
    shown.add_arguments("python");
    shown.set_cores(0.9);
    shown.set_memory_mib(100);
    steps.push_back(field(process, shown));
    watch::Activity::Process& on_card = *card.add_processes();
    on_card.set_pid(pid);
    on_card.set_memory_mib(2000);
  }
  steps.insert(steps.end(), {field(reading, cards), field(look, order), field(process_ends, 11),
                             field(milliseconds_pass, 600'000), field(look, order),
                             field(mig_minors, "gpu0/gi1/access 12\ngpu0/gi1/ci0/access 13\n")});
  return to_wire(steps);
}

std::vector<std::string> machines() { return {a_busy_machine()}; }

const Target watchers_looks{"watcher", try_watcher, machines};

}  // namespace

watch::Report quiet_report() {
  watch::Report report;
  report.set_pid(1);
  return report;
}

watch::Report busy_report() {
  watch::Report report = watch_over(a_busy_machine());
  expect(!report.overstayers().empty(), "the example has an outsider");
  report.set_pid(1);
  report.mutable_inventory()->set_state(watch::Inventory::WORKING);
  watch::Board& board = *report.mutable_inventory()->add_boards();
  board.set_uuid("GPU-1234");
  board.add_cards()->set_uuid(board.uuid());
  board.mutable_cards(0)->set_memory_mib(16'000);
  return report;
}

}  // namespace roost::fuzz
