#include <unistd.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include <fmt/core.h>

#include "client/cards.h"
#include "dialects/gridengine/accounting.h"
#include "dialects/gridengine/commands.h"
#include "dialects/gridengine/hosts.h"
#include "dialects/gridengine/job_lines.h"
#include "dialects/gridengine/job_list.h"
#include "dialects/gridengine/places.h"
#include "dialects/gridengine/site.h"
#include "dialects/posix/request.h"
#include "os/identity.h"
#include "term/width.h"
#include "text/calendar.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

constexpr Flag qacct_flags[] = {
    {"-j", "[<job>]", "Each task's record: of a job by id, name or wildcard, or of all"},
    {"-t", "<tasks>", "With -j, only these tasks of an array, such as 1-9:2"},
    {"-b", "<time>", "Only jobs that started from [[CC]YY]MMDDhhmm[.SS] on"},
    {"-e", "<time>", "Only jobs that started up to then"},
    {"-d", "<days>", "Only so many days: from -b, up to -e, or up to now"},
    {"-E", "", "Those three go by when jobs ended"},
    {"-o", "[<owner>]", "Sum by owner, or for this one; the next ones work alike"},
    {"-u", "[<owner>]", "The same as -o"},
    {"-g", "[<group>]", "By the owner's group"},
    {"-h", "[<host>]", "By host"},
    {"-q", "[<queue>]", "By queue"},
    {"-A", "[<account>]", "By account"},
    {"-P", "[<project>]", "By project"},
    {"-D", "[<department>]", "By department, of which there is one"},
    {"-pe", "[<name>]", "By parallel environment"},
    {"-slots", "[<count>]", "By the number of slots"},
    {"-ar", "[<id>]", "By advance reservation, which is always 0"},
    {"-l", "<resource=value>", "Only jobs that ran on a host that has so much"},
    {"-m", "", "One record for a parallel job, as always"},
    {"-f", "<file>", "Refused: the records are in the pool's history"},
};
constexpr Usage usage{"qacct", "Report on finished jobs, as Grid Engine does", qacct_flags};

/// What sums can be grouped and selected by.
struct Category {
  std::string_view flag, heading;
  std::string (*value)(const Account&);
  bool is_number = false;
};

constexpr Category categories[] = {
    {"-h", "HOST", [](const Account& job) { return job.host(); }},
    {"-q", "CLUSTER QUEUE", [](const Account& job) { return job.billing.queue; }},
    {"-g", "GROUP", [](const Account& job) { return job.billing.group; }},
    {"-o", "OWNER", [](const Account& job) { return job.billing.owner; }},
    {"-P", "PROJECT", [](const Account& job) { return job.billing.project; }},
    {"-D", "DEPARTMENT", [](const Account&) { return std::string{"defaultdepartment"}; }},
    {"-pe", "PE", [](const Account& job) { return job.billing.parallel_environment; }},
    {"-slots", "SLOTS", [](const Account& job) { return std::to_string(job.slots); }, true},
    {"-A", "ACCOUNT", [](const Account& job) { return job.billing.account; }},
    {"-ar", "AR", [](const Account&) { return std::string{"0"}; }, true},
};

std::optional<std::string_view> asked_of(const Flags& flags, std::string_view flag) {
  return flag == "-o" && !flags.has(flag) ? flags.value("-u") : flags.value(flag);
}

/// A time without a year is in this one, where `qsub -a` would take the next to come.
std::int64_t time_of(std::string_view text) {
  const std::size_t digits = std::min(text.find('.'), text.size());
  const std::string year = digits == 8 ? text::calendar_time("%Y", to_millis(current_time())) : "";
  const auto time = digits < 8 ? std::nullopt : posix::parse_start_time(year + std::string{text}, 0);
  if (time) return *time;
  throw Refusal{fmt::format("Invalid format of date/hour-minute field: \"{}\" is not [[CC]YY]MMDDhhmm[.SS]",
                            text::printable(text))};
}

class Filter {
 public:
  Filter(const Flags& flags, const protocol::PoolInfo& info) : flags_{flags}, info_{info} {
    if (flags.has("-f")) throw Refusal{"error: -f is not supported: the records are in the pool's history"};
    read_job();
    read_period();
    for (const client::NodeStatus& host : info.nodes()) {
      if (host_offers(host, flags.list("-l"), info)) fit_hosts_.insert(host.node().name());
    }
  }

  const std::optional<JobSpec>& job() const { return job_; }

  client::Scope scope() const {
    client::Scope scope;
    if (job_ && job_->id) scope.selection.add_ranges()->set_set(*job_->id);
    if (const auto owner = asked_of(flags_, "-o"); owner && !owner->empty() && !is_wildcard(*owner))
      scope.owners.emplace_back(*owner);
    return scope;
  }

  bool admits(const Account& job) const {
    const std::int64_t time = flags_.has("-E") ? job.ended_at() : job.started_at();
    if (time < from_ || time > until_) return false;
    if (job_ && !job_->id && !matches(job_->text, job.billing.name)) return false;
    if (job_ && job_->tasks && !(job.task && has_task(*job_->tasks, *job.task))) return false;
    if (flags_.has("-l") && !fit_hosts_.contains(job.host())) return false;
    return std::ranges::all_of(categories, [&](const Category& category) { return is_in(category, job); });
  }

 private:
  static bool has_task(const posix::TaskRange& range, std::uint32_t task) {
    return task >= range.first && task <= range.last && (task - range.first) % range.step == 0;
  }

  /// Of one that has left the pool, only the name is known.
  const protocol::Node& node_of(const Account& job) const {
    const auto [node, is_new] = nodes_.try_emplace(job.host());
    if (is_new) {
      node->second = client::node_named(info_, job.host());
      node->second.set_name(job.host());
    }
    return node->second;
  }

  bool is_in(const Category& category, const Account& job) const {
    const std::string_view wanted = asked_of(flags_, category.flag).value_or("");
    if (wanted.empty()) return true;
    if (category.flag == "-q") return names_instance(info_.policy(), wanted, job.billing.queue, node_of(job));
    if (category.flag == "-h") return names_node(wanted, node_of(job));
    if (const auto gid = text::to_number<gid_t>(wanted); gid && category.flag == "-g")
      return os::find_group(job.billing.group) == gid;
    return matches(wanted, category.value(job));
  }

  void read_job() {
    if (const std::string_view job = flags_.value("-j").value_or(""); !job.empty()) {
      const std::vector<JobSpec> specs = parse_job_list(job);
      job_ = specs.size() == 1 ? specs.front() : JobSpec{.text = std::string{job}};
    }
    const auto tasks = flags_.value("-t");
    if (!tasks) return;
    if (!job_) throw Refusal{"error: -t needs -j with a job"};
    job_->tasks = parse_task_range(*tasks);
    if (!job_->tasks) throw Refusal{fmt::format("error: -t takes tasks such as 1-9:2, not \"{}\"", *tasks)};
  }

  void read_period() {
    if (const auto begin = flags_.value("-b")) from_ = time_of(*begin);
    if (const auto end = flags_.value("-e")) until_ = time_of(*end);
    const auto days = flags_.value("-d");
    if (!days) return;
    const auto count = text::to_number<std::uint32_t>(*days);
    if (!count) throw Refusal{fmt::format("error: -d takes a number of days, not \"{}\"", *days)};
    const std::int64_t span = std::int64_t{*count} * 86'400;
    if (flags_.has("-b")) {
      until_ = std::min(until_, from_ + span);
    } else {
      from_ = (flags_.has("-e") ? until_ : to_seconds(client::time_in(info_))) - span;
    }
  }

  const Flags& flags_;
  const protocol::PoolInfo& info_;
  std::optional<JobSpec> job_;
  std::int64_t from_ = 0, until_ = std::numeric_limits<std::int64_t>::max();
  std::set<std::string> fit_hosts_;
  mutable std::map<std::string, protocol::Node> nodes_;
};

class Summary {
 public:
  explicit Summary(const Flags& flags) {
    for (const Category& category : categories) {
      const auto asked = asked_of(flags, category.flag);
      const bool is_implied = category.flag == "-h" && !flags.value("-q").value_or("").empty();
      if (!asked && !is_implied) continue;
      const std::size_t named = category.flag == "-q" ? 0 : asked.value_or("").size();
      columns_.push_back(
          {&category, std::max({category.heading.size(), named, category.is_number ? 5UL : 0})});
    }
    if (columns_.empty()) sums_[{}];
  }

  void add(const Account& job) {
    std::vector<std::string> key;
    for (auto& [category, width] : columns_) {
      const std::string value = posix::one_word(category->value(job));
      key.push_back(category->is_number ? fmt::format("{:>5}", value) : value);
      width = std::max(width, term::display_width(value));
    }
    Sums& sums = sums_[key];
    sums.wall += job.ended_at() - job.started_at();
    sums.user += static_cast<double>(job.usage.user_cpu_ms()) / 1000;
    sums.system += static_cast<double>(job.usage.system_cpu_ms()) / 1000;
    sums.memory += gigabyte_seconds(job.usage);
    sums.moved += gigabytes_moved(job.usage);
  }

  void write(term::Output& out) const {
    std::string heading;
    for (const auto& [category, width] : columns_) heading += posix::fit(category->heading, width + 1);
    heading += fmt::format("{:>13} {:>13} {:>13} {:>13} {:>18} {:>18} {:>18}", "WALLCLOCK", "UTIME", "STIME",
                           "CPU", "MEMORY", "IO", "IOW");
    if (columns_.empty()) out.line("Total System Usage");
    out.line(heading);
    out.line(std::string(heading.size(), '='));
    for (const auto& [key, sums] : sums_) {
      for (std::size_t at = 0; at < key.size(); ++at) out.write(posix::fit(key[at], columns_[at].width + 1));
      out.line(fmt::format("{:13} {:13.3f} {:13.3f} {:13.3f} {:18.3f} {:18.3f} {:18.3f}", sums.wall,
                           sums.user, sums.system, sums.user + sums.system, sums.memory, sums.moved, 0.0));
    }
  }

 private:
  struct Column {
    const Category* category;
    std::size_t width;
  };
  struct Sums {
    std::int64_t wall = 0;
    double user = 0, system = 0, memory = 0, moved = 0;
  };

  std::vector<Column> columns_;
  std::map<std::vector<std::string>, Sums> sums_;
};

Refusal not_found(const JobSpec& job) {
  const std::string name = text::printable(job.text);
  if (!job.tasks) return Refusal{fmt::format("error: job {} {} not found", job.id ? "id" : "name", name)};
  const auto [first, last, step] = *job.tasks;
  return Refusal{fmt::format("error: Job-array tasks {}.{}-{}:{} not found", name, first, last, step)};
}

int report(const Flags& flags) {
  client::Pool pool;
  const protocol::PoolInfo info = pool.describe();
  const Filter filter{flags, info};
  Summary summary{flags};
  term::Output out{STDOUT_FILENO};
  bool is_found = false;
  for_each_account(pool, info, filter.scope(), [&](const Account& job) {
    if (!filter.admits(job)) return;
    is_found = true;
    if (flags.has("-j")) write_account(out, job);
    if (!filter.job()) summary.add(job);
  });
  if (filter.job() && !is_found) throw not_found(*filter.job());
  if (!filter.job()) summary.write(out);
  out.flush();
  return 0;
}

}  // namespace

int qacct(std::span<const std::string_view> words) { return run_command(usage, words, report); }

}  // namespace roost::gridengine
