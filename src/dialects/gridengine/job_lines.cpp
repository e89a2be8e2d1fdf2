#include "dialects/gridengine/job_lines.h"

#include <grp.h>

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/prerequisites.h"
#include "ads/slot_ads.h"
#include "ads/values.h"
#include "dialects/gridengine/attributes.h"
#include "dialects/gridengine/job_list.h"
#include "dialects/gridengine/options.h"
#include "dialects/gridengine/site.h"
#include "os/identity.h"
#include "protocol/phases.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

using posix::Row;
using posix::TaskRange;

constexpr unsigned held = held_by_user | held_by_operator | held_by_system | held_for_tasks | held_for_jobs;
/// Grid Engine's `finished_jobs`.
constexpr std::uint32_t finished_sets_shown = 100;
constexpr double gib = 1 << 30;

std::vector<std::string> list_in(const classad::Ad& job, const char* attribute) {
  const std::string text = ads::string_of(job, attribute);
  const std::vector<std::string_view> items = text::split(text, ",");
  return {items.begin(), items.end()};
}

std::vector<Demands::Resource> resources_in(const classad::Ad& job, const char* attribute) {
  std::vector<Demands::Resource> resources;
  for (const std::string& item : list_in(job, attribute)) {
    const auto [name, value] = split_pair(item);
    Demands::Resource resource{std::string{name}, std::string{value.value_or("TRUE")}};
    if (const auto seconds = parse_time(resource.value); resource.is_time() && seconds < INT64_MAX && seconds)
      resource.value = std::to_string(*seconds);
    resources.push_back(std::move(resource));
  }
  return resources;
}

unsigned stage_of(protocol::Phase phase) {
  if (protocol::is_finished(phase)) return finished;
  if (phase == protocol::SUSPENDED) return suspended;
  return phase == protocol::RUNNING || phase == protocol::CANCELLING ? running : pending;
}

std::string state_of(const protocol::JobRecord& record, unsigned standing) {
  if ((standing & finished) != 0) return "z";
  if (is_in_error(record)) return "Eqw";
  const bool has_run_before = record.holds() == 0 && record.starts() > ((standing & pending) != 0 ? 0 : 1);
  if ((standing & pending) != 0)
    return ((standing & held) != 0 ? "h" : "") + std::string{has_run_before ? "Rq" : "qw"};
  if (record.phase() == protocol::CANCELLING) return "dr";
  return (has_run_before ? "R" : "") + std::string{(standing & suspended) != 0 ? "s" : "r"};
}

std::vector<JobLine::Seat> seats_of(const protocol::JobRecord& record) {
  std::vector<JobLine::Seat> seats;
  for (int rank = 0; rank < ads::ranks_of(record); ++rank) {
    const protocol::Run& run = ads::run_of(record, rank);
    auto seat = std::ranges::find(seats, run.node(), &JobLine::Seat::host);
    if (seat == seats.end()) seat = seats.insert(seat, {run.node(), 0});
    seat->slots += std::max<std::int64_t>(ads::amount_of(run.booked(), "Cpus"), 1);
  }
  return seats;
}

void add_tasks(std::vector<TaskRange>& tasks, const Row& row) {
  if (row.tasks == nullptr) return;
  const std::uint32_t first = row.tasks->task_of(row.first);
  const std::uint32_t last = row.tasks->task_of(row.first + row.count - 1);
  const auto all = row.tasks->ranges();
  for (auto range = std::ranges::lower_bound(all, first, {}, &TaskRange::last);
       range != all.end() && range->first <= last; ++range) {
    const TaskRange part{std::max(first, range->first), std::min(last, range->last), range->step};
    if (!tasks.empty() && tasks.back().step == part.step && tasks.back().last + part.step == part.first) {
      tasks.back().last = part.last;
    } else {
      tasks.push_back(part);
    }
  }
}

/// The history has a set's jobs in the order of their ends.
void put_in_order(std::vector<TaskRange>& tasks) {
  if (tasks.size() < 2) return;
  const posix::Tasks sorted{std::move(tasks)};
  tasks.assign(sorted.ranges().begin(), sorted.ranges().end());
}

class Users {
 public:
  Users(client::Pool& pool, std::vector<std::string> patterns) : patterns_{std::move(patterns)} {
    // In a personal pool every job is the caller's, and the caller has no name.
    for (std::string& pattern : patterns_) {
      if (pattern == "$user") pattern = pool.caller().name.empty() ? "*" : pool.caller().name;
    }
  }

  /// None where it takes more than names to tell.
  std::vector<std::string> names() const {
    const auto is_name = [](const std::string& user) { return !is_wildcard(user) && !user.starts_with('@'); };
    return std::ranges::all_of(patterns_, is_name) ? patterns_ : std::vector<std::string>{};
  }

  bool include(const std::string& owner) {
    const auto [verdict, is_new] = verdicts_.try_emplace(owner);
    if (!is_new) return verdict->second;
    return verdict->second = std::ranges::any_of(patterns_, [&](const std::string& pattern) {
             if (!pattern.starts_with('@')) return matches(pattern, owner);
             const auto account = os::find_account(owner);
             const auto group = os::find_group(pattern.substr(1));
             return account && group && std::ranges::count(os::groups_of(*account), *group) > 0;
           });
  }

 private:
  std::vector<std::string> patterns_;
  std::map<std::string, bool> verdicts_;
};

class Collector {
 public:
  Collector(client::Pool& pool, const protocol::Policy& policy, const LineQuery& query)
      : pool_{pool}, policy_{policy}, query_{query}, users_{pool, query.users}, demands_{pool} {}

  void read(client::Listing listing, protocol::Selection selection) {
    posix::RowQuery rows{listing, {std::move(selection), users_.names()}, {}, first_task};
    if (query_.wants_demands) rows.attributes = DemandReader::attributes();
    rows.attributes.insert(rows.attributes.end(), {"JobPrio", "RequestCpus", ads::gang_size, "DeferralTime",
                                                   label::project, label::array_predecessors});
    rows.sift = [&](const protocol::Stretch& jobs, const protocol::SetInfo& set) {
      const unsigned stage = stage_of(jobs.record().phase());
      const unsigned possible = stage == pending ? pending | held | held_until_time : stage;
      const bool is_wanted = (possible & query_.standings) != 0 && users_.include(set.owner());
      return is_wanted ? posix::Sifted::take : posix::Sifted::skip;
    };
    posix::for_each_row(pool_, rows, [&](const Row& row) {
      if (const unsigned standing = standing_of(row); (standing & query_.standings) != 0) add(row, standing);
      return true;
    });
  }

  std::vector<JobLine> take_lines() { return std::move(lines_); }

 private:
  void add(const Row& row, unsigned standing) {
    const std::string queue = row.queue(policy_);
    JobLine line{.id = row.set.id(),
                 .name = row.name(),
                 .owner = row.set.owner(),
                 .state = state_of(row.record, standing),
                 .project = ads::string_of(row.ad, label::project),
                 .standing = standing,
                 .priority = ads::integer_of(row.ad, "JobPrio").value_or(0),
                 .time = row.set.submitted_at(),
                 .queue = queue.empty() ? std::string{default_queue} : queue,
                 .slots = slots_of(row)};
    if ((standing & (running | suspended)) != 0) {
      line.time = row.record.run().started_at();
      line.seats = seats_of(row.record);
      line.books_slots = row.record.run().slot() != 0;
      line.usage = ads::usage_of(row.record);
    } else if (row.tasks != nullptr) {
      const auto [alike, is_new] = line_of_.try_emplace(
          fmt::format("{} {} {} {} {} {}", line.id, line.state, line.priority, line.slots, queue, line.name),
          lines_.size());
      if (!is_new) return add_tasks(lines_[alike->second].tasks, row);
    }
    add_tasks(line.tasks, row);
    if (query_.wants_demands) line.demands = std::make_shared<Demands>(demands_.of(row));
    lines_.push_back(std::move(line));
  }

  client::Pool& pool_;
  const protocol::Policy& policy_;
  const LineQuery& query_;
  Users users_;
  DemandReader demands_;
  std::vector<JobLine> lines_;
  /// By all that the tasks on one line have in common.
  std::map<std::string, std::size_t> line_of_;
};

/// A job that has finished may belong to a set that has not.
protocol::Selection latest_sets(client::Pool& pool) {
  protocol::ListSets latest;
  latest.set_finished(true);
  latest.set_limit(finished_sets_shown);
  protocol::Selection selection;
  for (const protocol::Sets& sets : {pool.list_sets(latest), pool.queued_sets()}) {
    for (const protocol::SetInfo& set : sets.sets()) {
      if (protocol::unfinished(set.counts()) < set.job_count()) selection.add_ranges()->set_set(set.id());
    }
  }
  return selection;
}

}  // namespace

std::vector<std::string> DemandReader::attributes() {
  return {label::hard_resources, label::soft_resources,    label::hard_queues,
          label::soft_queues,    label::master_queues,     label::parallel_environment,
          label::slot_range,     label::predecessors,      label::array_predecessors,
          label::binding,        "AllowedExecuteDuration", "RequestGPUs"};
}

Demands DemandReader::of(const Row& row) {
  const classad::Ad& job = row.ad;
  Demands demands{.hard = resources_in(job, label::hard_resources),
                  .soft = resources_in(job, label::soft_resources),
                  .hard_queues = list_in(job, label::hard_queues),
                  .soft_queues = list_in(job, label::soft_queues),
                  .master_queues = list_in(job, label::master_queues),
                  .parallel_environment = ads::string_of(job, label::parallel_environment),
                  .slot_range = ads::string_of(job, label::slot_range),
                  .binding = ads::string_of(job, label::binding),
                  .predecessors = list_in(job, label::predecessors),
                  .array_predecessors = list_in(job, label::array_predecessors)};
  if (demands.binding.empty()) demands.binding = "NONE";
  if (demands.hard.empty()) {  // Perhaps it was submitted in other terms.
    for (const auto& [name, attribute] :
         {std::pair{"h_rt", "AllowedExecuteDuration"}, {"gpu", "RequestGPUs"}}) {
      if (const std::int64_t amount = ads::integer_of(job, attribute).value_or(0); amount > 0)
        demands.hard.push_back({name, std::to_string(amount)});
    }
  }
  if (!row.waits_for_others) return demands;
  for (const ads::Prerequisite& prerequisite : ads::prerequisites_of(job)) {
    if (!prerequisite.jobs || !is_queued(prerequisite.jobs->set)) continue;
    const bool is_by_task =
        !demands.array_predecessors.empty() && prerequisite.text.find('.') != std::string::npos;
    std::vector<std::string>& ids = is_by_task ? demands.array_awaited : demands.awaited;
    std::string id = std::to_string(prerequisite.jobs->set);
    if (ids.empty() || ids.back() != id) ids.push_back(std::move(id));
  }
  return demands;
}

bool DemandReader::is_queued(SetId set) {
  if (!queued_) queued_ = pool_.queued_sets();
  return std::ranges::binary_search(queued_->sets(), set, {}, &protocol::SetInfo::id);
}

std::optional<unsigned> parse_standings(std::string_view letters) {
  // Of two that begin alike, the longer comes first.
  static constexpr std::pair<std::string_view, unsigned> names[] = {
      {"hu", held_by_user},   {"ho", held_by_operator},
      {"hs", held_by_system}, {"hd", held_for_tasks},
      {"hj", held_for_jobs},  {"ha", held_until_time},
      {"p", pending},         {"h", held | held_until_time},
      {"r", running},         {"a", pending | running | suspended},
      {"s", suspended},       {"z", finished}};
  unsigned standings = 0;
  while (!letters.empty()) {
    const auto* name =
        std::ranges::find_if(names, [&](auto each) { return letters.starts_with(each.first); });
    if (name == std::end(names)) return std::nullopt;
    standings |= name->second;
    letters.remove_prefix(name->first.size());
  }
  return standings;
}

unsigned standing_of(const Row& row) {
  const protocol::Phase phase = row.record.phase();
  unsigned standing = stage_of(phase);
  if (standing != pending) return standing;
  if (phase == protocol::HELD && !is_in_error(row.record)) {
    const int kinds = row.record.hold().subcode();
    if ((kinds & operator_hold) != 0) standing |= held_by_operator;
    if ((kinds & system_hold) != 0) standing |= held_by_system;
    if ((kinds & user_hold) != 0 || standing == pending) standing |= held_by_user;
  }
  if (row.waits_for_others)
    standing |= ads::string_of(row.ad, label::array_predecessors).empty() ? held_for_jobs : held_for_tasks;
  if (ads::integer_of(row.ad, "DeferralTime") > to_seconds(current_time())) standing |= held_until_time;
  return standing;
}

double JobLine::rank() const {
  if ((standing & (held | held_until_time | finished)) != 0) return 0;
  return static_cast<double>(std::clamp<std::int64_t>(priority, -1023, 1024) + 1024) / 2048;
}

std::vector<JobLine> job_lines(client::Pool& pool, const protocol::Policy& policy, const LineQuery& query) {
  Collector collector{pool, policy, query};
  collector.read(client::Listing::queue, {});
  if ((query.standings & finished) != 0) {
    if (const protocol::Selection latest = latest_sets(pool); !latest.ranges().empty())
      collector.read(client::Listing::history_oldest_first, latest);
  }
  std::vector<JobLine> lines = collector.take_lines();
  for (JobLine& line : lines) {
    if (line.standing == finished) put_in_order(line.tasks);
  }
  std::ranges::stable_sort(lines, {}, [](const JobLine& line) {
    const bool waits = (line.standing & pending) != 0;
    return std::tuple{line.standing == finished, waits, waits ? -line.rank() : 0, line.id};
  });
  return lines;
}

std::string tasks_text(const std::vector<TaskRange>& tasks) {
  std::string text;
  for (const TaskRange& range : tasks) {
    if (!text.empty()) text += ',';
    text += range.size() == 1   ? std::to_string(range.first)
            : range.size() == 2 ? fmt::format("{},{}", range.first, range.last)
                                : fmt::format("{}-{}:{}", range.first, range.last, range.step);
  }
  return text;
}

std::int64_t slots_of(const Row& row) {
  const bool waits = row.record.phase() == protocol::WAITING || row.record.phase() == protocol::HELD;
  if (!waits && row.record.has_run())
    return std::max<std::int64_t>(ads::booked_by_all(row.record, "Cpus"), 1);
  const auto each =
      std::clamp<std::int64_t>(ads::integer_of(row.ad, "RequestCpus").value_or(1), 1, INT32_MAX);
  return each * ads::gang_of(row.ad).size;
}

double cpu_seconds(const launch::Usage& usage) {
  return static_cast<double>(usage.user_cpu_ms() + usage.system_cpu_ms()) / 1000;
}

double gigabyte_seconds(const launch::Usage& usage) {
  return static_cast<double>(usage.peak_memory_kib()) * 1024 / gib * cpu_seconds(usage);
}

double gigabytes_moved(const launch::Usage& usage) {
  return static_cast<double>(usage.bytes_read() + usage.bytes_written()) / gib;
}

std::string group_of(const std::string& owner) {
  static std::map<std::string, std::string> known;
  const auto [entry, is_new] = known.try_emplace(owner);
  if (const auto account = is_new ? os::find_account(owner) : std::nullopt) {
    const group* found = ::getgrgid(account->gid);
    entry->second = found != nullptr ? found->gr_name : std::to_string(account->gid);
  }
  return entry->second;
}

}  // namespace roost::gridengine
