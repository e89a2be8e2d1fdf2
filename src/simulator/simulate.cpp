#include "simulator/simulate.h"

#include <unistd.h>

#include "ads/slot_ads.h"
#include "os/file.h"
#include "simulator/report.h"
#include "simulator/swf.h"

namespace roost::simulator {

int simulate(const cli::Arguments& arguments) {
  if (arguments.operands().size() != 1) throw arguments.misuse("name one log");
  const std::string_view policy = arguments.value("policy").value_or("default");
  Pool pool;
  if (policy == "fcfs") {
    pool.policy.set_order(protocol::Policy::FCFS);
  } else if (policy == "easy") {
    pool.policy.set_order(protocol::Policy::EASY);
  } else if (policy != "default") {
    throw cli::bad_value("policy", policy, "fcfs, easy or default");
  }
  const Log log = read_swf(std::string{arguments.operands().front()}, false);
  protocol::Node& node = pool.nodes.emplace_back();
  node.set_name("node");
  protocol::Resource& cpus = *node.add_resources();
  cpus.set_name("Cpus");
  cpus.set_amount(arguments.number("cpus", 1).value_or(log.cpus.value_or(1)));
  *node.add_slots() = ads::whole_slot(node);

  const Outcome outcome = replay(log.workload, pool);
  const Report report{std::string{policy}, pool, outcome};
  if (const auto path = arguments.value("jobs-csv")) os::write_file(std::string{*path}, report.jobs_csv());
  term::Output out{STDOUT_FILENO};
  if (arguments.has("json")) {
    out.line(report.json());
  } else {
    report.print(out);
  }
  out.flush();
  return 0;
}

}  // namespace roost::simulator
