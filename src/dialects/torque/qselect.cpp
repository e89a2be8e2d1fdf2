#include <algorithm>
#include <compare>
#include <cstdio>

#include <fmt/core.h>

#include "dialects/posix/request.h"
#include "dialects/torque/commands.h"
#include "dialects/torque/flags.h"
#include "dialects/torque/job_status.h"
#include "dialects/torque/node_specs.h"
#include "text/calendar.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

constexpr Usage usage{"qselect", "a:A:c:eh:l:N:p:q:r:s:u:",
                      R"(Prints the ids of the jobs that meet every option, as Torque's qselect does.

Usage: qselect [options]

An <op> is one of .eq. .ne. .lt. .le. .gt. and .ge., and is .eq. where it is left out. Each task of an
array is a job of its own. Finished jobs count for as long as qstat lists them.

  -a [<op>]<time>      By the time that it waits for, as [[CC]YY]MMDDhhmm[.SS]
  -A <account>         By account
  -c [<op>]<interval>  By checkpoint interval, in the order n > s > c=MINUTES > c > u
  -e                   Only execution queues, as all of roost's are
  -h <holds>           With exactly these holds: n, or any of u, o and s
  -l <resources>       By what it asks for, as in mem.gt.4gb,walltime.le.1:00:00
  -N <name>            By name
  -p [<op>]<priority>  By priority
  -q <destination>     In this queue, queue@server or @server
  -r <y|n>             By whether it may be run again
  -s <states>          In any of the states C, E, H, Q, R, S, T and W
  -u <users>           Of any of user[@host],...
  --version            The release of Torque that is followed, and roost's own
)"};

struct Relation {
  std::string_view name;
  bool if_less, if_equal, if_greater;

  bool holds(std::strong_ordering order) const {
    return order < 0 ? if_less : order > 0 ? if_greater : if_equal;
  }
};

constexpr Relation relations[] = {{".eq.", false, true, false}, {".ne.", true, false, true},
                                  {".lt.", true, false, false}, {".le.", true, true, false},
                                  {".gt.", false, false, true}, {".ge.", false, true, true}};

/// Takes the operator off the front of the text, if it has one.
Relation take_relation(std::string_view& text) {
  for (const Relation& relation : relations) {
    if (!text::starts_with_ignoring_case(text, relation.name)) continue;
    text.remove_prefix(relation.name.size());
    return relation;
  }
  return relations[0];
}

/// Places a value on the scale on which an attribute is compared. Nothing if it is not on it.
using Scale = std::optional<std::int64_t> (*)(std::string_view);

std::optional<std::int64_t> as_number(std::string_view text) {
  return text::to_number<std::int64_t>(text.substr(text.starts_with('+') ? 1 : 0));
}

std::optional<std::int64_t> as_seconds(std::string_view text) {
  try {
    return read_seconds("", text);
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

std::optional<std::int64_t> as_checkpoint_interval(std::string_view text) {
  constexpr std::int64_t most_minutes = UINT32_MAX;
  if (text == "u") return -2;
  if (text == "c") return -1;
  if (text == "s") return most_minutes + 1;
  if (text == "n") return most_minutes + 2;
  if (text.starts_with("c=")) return text::to_number<std::uint32_t>(text.substr(2));
  return std::nullopt;
}

/// The kinds of hold as bits, so that neither their order nor a repeat counts.
std::optional<std::int64_t> as_holds(std::string_view text) {
  if (text.find_first_not_of('n') == std::string_view::npos)
    return text.empty() ? std::nullopt : std::optional{0};
  std::int64_t kinds = 0;
  for (const char letter : text) {
    const std::size_t kind = std::string_view{"uos"}.find(letter);
    if (kind == std::string_view::npos) return std::nullopt;
    kinds |= 1 << kind;
  }
  return kinds;
}

/// Null for a resource that is compared as text.
Scale scale_of(std::string_view resource, std::string_view value) {
  if (resource.ends_with("mem") || resource == "file") return parse_bytes;
  if (resource == "walltime" || resource.ends_with("cput")) return as_seconds;
  return resource != "nodes" && as_number(value) ? as_number : nullptr;
}

/// A job that lacks the attribute meets no condition on it.
struct Condition {
  bool is_met_by(const Attributes& job) const {
    const std::string_view own = value_of(job, attribute);
    if (own.empty()) return false;
    if (scale == nullptr) return relation.holds(own <=> value);
    const std::optional<std::int64_t> amount = scale(own);
    return amount && relation.holds(*amount <=> *scale(value));
  }

  std::string attribute;
  Relation relation;
  std::string value;
  Scale scale = nullptr;
};

class Criteria {
 public:
  explicit Criteria(const Flags& flags) {
    for (const Flag& flag : flags.given) take(flag);
    query.lists_tasks = true;
    if (!conditions_.empty()) query.attributes = ad_attributes_for_requests();
  }

  /// Those that the query does not cover.
  bool are_met_by(const ListedJob& job) const {
    // A task answers to its array's name as well as its own.
    if (name_ && *name_ != job.row.name() && *name_ != job.name()) return false;
    if (conditions_.empty()) return true;
    const Attributes attributes = requested_attributes_of(job);
    return std::ranges::all_of(conditions_,
                               [&](const Condition& each) { return each.is_met_by(attributes); });
  }

  JobQuery query;

 private:
  void take(const Flag& flag) {
    std::string_view value = flag.value;
    const auto require = [&](bool is_fit) {
      if (!is_fit) throw UsageError{fmt::format("illegal -{} value: {}", flag.letter, flag.value)};
    };
    const auto add = [&](std::string attribute, Relation relation, std::string_view wanted, Scale scale) {
      require(!wanted.empty() && (scale == nullptr || scale(wanted)));
      conditions_.push_back({std::move(attribute), relation, std::string{wanted}, scale});
    };
    const Relation relation = std::string_view{"acp"}.find(flag.letter) == std::string_view::npos
                                  ? relations[0]
                                  : take_relation(value);
    switch (flag.letter) {
      case 'a': return add("Execution_Time", relation, seconds_of_date(value), as_number);
      case 'A': return add("Account_Name", relation, value, nullptr);
      case 'c':
        require(value != "u" || relation.if_less == relation.if_greater);
        return add("Checkpoint", relation, value,
                   as_checkpoint_interval(value) ? as_checkpoint_interval : nullptr);
      case 'h': return add("Hold_Types", relation, value, as_holds);
      case 'l':
        require(!text::split(value, ",").empty());
        for (std::string_view rest : text::split(value, ",")) {
          const std::string resource = text::lower(rest.substr(0, rest.find('.')));
          const std::size_t length = (rest = rest.substr(resource.size())).size();
          const Relation its_relation = take_relation(rest);
          require(!resource.empty() && rest.size() < length);
          add("Resource_List." + resource, its_relation, rest, scale_of(resource, rest));
        }
        return;
      case 'N': name_ = value; return;
      case 'p': return add("Priority", relation, value, as_number);
      case 'q': query.queue = queue_of(value); return;
      case 'r':
        require(value == "y" || value == "n");
        return add("Rerunable", relation, value == "y" ? "True" : "False", nullptr);
      case 's':
        require(!value.empty() && value.find_first_not_of("CEHQRSTW") == std::string_view::npos);
        query.states = value;
        return;
      case 'u': query.users = parse_users(value); return;
      default: return;
    }
  }

  /// Empty if it is no date. One without a year is in this year, even if it has passed.
  static std::string seconds_of_date(std::string_view date) {
    constexpr std::size_t month_to_minute = 8;
    const std::int64_t now_ms = to_millis(current_time());
    const bool lacks_year = date.substr(0, date.find('.')).size() == month_to_minute;
    const std::string year = lacks_year ? text::calendar_time("%Y", now_ms) : "";
    const std::optional<std::int64_t> seconds =
        posix::parse_start_time(year + std::string{date}, now_ms / 1000);
    return seconds ? std::to_string(*seconds) : "";
  }

  std::optional<std::string> name_;
  std::vector<Condition> conditions_;
};

int run(const Flags& flags) {
  if (!flags.operands.empty()) throw UsageError{fmt::format("unexpected operand {}", flags.operands.front())};
  const Criteria criteria{flags};
  client::Pool pool;
  const Server server{pool};
  if (!criteria.query.queue.empty() && !server.has_queue(criteria.query.queue))
    return report("qselect", Refusal::unknown_queue, criteria.query.queue);
  const auto describe = [&](const ListedJob& job) {
    return criteria.are_met_by(job) ? job.id.text(server.name()) : "";
  };
  for (const std::string& id : describe_jobs(server, criteria.query, describe)) fmt::print("{}\n", id);
  return 0;
}

}  // namespace

int qselect(std::span<const std::string_view> arguments) { return run_command(usage, arguments, run); }

}  // namespace roost::torque
