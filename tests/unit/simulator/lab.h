#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "classad/parser.h"
#include "simulator/pool.h"
#include "simulator/replay.h"
#include "temporary_folder.h"

namespace roost::simulator {

using namespace std::chrono_literals;

/// Described nodes, a roost.conf, and the sets that people submit to them.
class Lab {
 public:
  explicit Lab(const std::vector<std::string>& nodes, std::string_view config = {}) {
    MachineList list;
    for (const std::string& line : nodes) list.add_line(line);
    const TemporaryFolder folder;
    pool = make_pool(list.machines(), folder.write("roost.conf", config), &warnings);
  }

  struct Set {
    std::string owner = "ann";
    std::uint32_t count = 1;
    /// Between semicolons.
    std::string attributes;
    Duration at{};
    Duration runs_for = 1h;
    std::vector<protocol::Range> after;
  };

  SetId submit(const Set& set) {
    const SetId id = ++last_set_;
    const auto ad =
        std::make_shared<classad::Ad>(classad::parse_bracketed_ads("[" + set.attributes + "]").at(0));
    for (std::uint32_t proc = 0; proc < set.count; ++proc) {
      workload_.jobs.push_back({.id = {id, proc},
                                .origin = {set.owner, id, set.count > 1, set.attributes},
                                .ad = ad,
                                .submitted = Time{set.at},
                                .run_time = set.runs_for,
                                .after = set.after});
    }
    return id;
  }

  const Outcome& run(const Pace& pace = {}) { return outcome_ = replay(workload_, pool, pace); }

  /// Something of each of the set's runs, in the order of the jobs.
  template <typename Read>
  auto each(SetId set, const Read& read) const {
    std::vector<decltype(read(Run{}))> values;
    for (const Run& run : outcome_.runs) {
      if (run.job->id.set == set) values.push_back(read(run));
    }
    return values;
  }
  std::vector<std::string> nodes(SetId set) const {
    return each(set, [&](const Run& run) { return pool.nodes[run.node].name(); });
  }
  std::vector<std::uint32_t> slots(SetId set) const {
    return each(set, [](const Run& run) { return run.slot; });
  }
  /// In minutes.
  std::vector<std::int64_t> starts(SetId set) const {
    return each(set, [](const Run& run) { return to_seconds(run.start) / 60; });
  }

  Pool pool;
  std::set<std::string> warnings;

 private:
  Workload workload_;
  Outcome outcome_;
  SetId last_set_ = 0;
};

}  // namespace roost::simulator
