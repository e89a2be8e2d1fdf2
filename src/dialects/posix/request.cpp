#include "dialects/posix/request.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <stdexcept>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/slot_ads.h"
#include "classad/expr.h"
#include "client/queue_defaults.h"
#include "client/submitting.h"
#include "dialects/posix/listing.h"
#include "macro/expand.h"
#include "text/strings.h"

namespace roost::posix {
namespace {

using Commands = std::vector<submit::CommandSet::Command>;

std::string literal(std::string_view text, classad::Syntax syntax = classad::Syntax::current) {
  return classad::unparse(classad::Value{text}, syntax);
}

/// Calls `take` with the submit command, the attribute and the value of each number or truth that is given.
void for_each_number(const Settings& settings, const auto& take) {
  const auto offer = [&](const std::string& command, const std::string& attribute, const auto& number) {
    if (number) take(command, attribute, std::to_string(*number));
  };
  const Needs& needs = settings.needs;
  offer("request_cpus", "RequestCpus", needs.cpus);
  offer("request_gpus", "RequestGPUs", needs.gpus);
  offer("request_memory", "RequestMemory", needs.memory_mib);
  offer("request_disk", "RequestDisk", needs.disk_kib);
  for (const auto& [name, amount] : needs.others)
    offer("request_" + name, "Request" + name, std::optional{amount});
  if (needs.time)
    offer("allowed_execute_duration", "AllowedExecuteDuration", std::optional{needs.time->count()});
  if (needs.may_overflow) take("+WantOverflow", "WantOverflow", *needs.may_overflow ? "true" : "false");
  offer("priority", "JobPrio", settings.priority);
  offer("deferral_time", "DeferralTime", settings.starts_after);
  offer("max_materialize", "JobMaterializeLimit", settings.max_running_tasks);
}

/// Empty if any node will do.
std::string requirements_of(const Needs& needs, classad::Syntax syntax) {
  std::vector<std::string> clauses, hosts;
  hosts.reserve(needs.hosts.size());
  for (const std::string& host : needs.hosts) hosts.push_back("TARGET.Machine == " + literal(host, syntax));
  if (!hosts.empty()) clauses.push_back(fmt::format("({})", text::join(hosts, " || ")));
  for (const std::string& property : needs.properties)
    clauses.push_back(fmt::format("stringListIMember({}, TARGET.NodeProperties)", literal(property, syntax)));
  for (const std::string& condition : needs.conditions) clauses.push_back(fmt::format("({})", condition));
  return text::join(clauses, " && ");
}

bool wants_a_card_by_property(const Needs& needs) {
  return !needs.gpus && std::ranges::any_of(needs.properties, [](const std::string& property) {
    return text::equal_ignoring_case(property, "gpu");
  });
}

void add_settings(Commands& commands, const Settings& settings) {
  for_each_number(settings, [&](const std::string& command, const std::string&, std::string number) {
    commands.push_back({command, std::move(number)});
  });
  if (settings.name) commands.push_back(label("JobBatchName", *settings.name));
  if (settings.queue) commands.push_back({"batch_queue", macro::escape(*settings.queue)});
  for (const auto& [attribute, text] : settings.labels) commands.push_back(label(attribute, text));
  commands.push_back({"requirements", macro::escape(requirements_of(settings.needs, classad::Syntax::old))});

  const std::uint32_t nodes = settings.needs.nodes.value_or(1);
  if (nodes > ads::largest_gang) {
    throw std::runtime_error{
        fmt::format("{} nodes are more than the limit of {} for one job", nodes, ads::largest_gang)};
  }
  if (nodes < 2) return;
  commands.push_back({"universe", "parallel"});
  commands.push_back({"machine_count", std::to_string(nodes)});
  commands.push_back({fmt::format("+{}", ads::gang_is_spread), "true"});
}

std::string environment_of(const std::map<std::string, Pattern>& variables) {
  std::string words;
  for (const auto& [name, value] : variables)
    words += fmt::format("'{}' ", (Pattern{name + '='} + value).quoted_macro_text());
  return fmt::format("\"{}\"", words);
}

void add_tasks(submit::CommandSet& job, const Tasks& tasks) {
  job.items.reserve(tasks.size());
  for (std::uint32_t proc = 0; proc < tasks.size(); ++proc)
    job.items.push_back(std::to_string(tasks.task_of(proc)));
  job.commands.push_back(label(array_tasks, tasks.text()));
  job.commands.push_back({fmt::format("+{}", array_task), Pattern::task().macro_text()});
}

}  // namespace

Pattern::Pattern(std::string_view plain) {
  if (!plain.empty()) pieces_.push_back({Kind::plain, std::string{plain}});
}

Pattern Pattern::set_id() {
  Pattern pattern;
  pattern.pieces_.push_back({Kind::set_id, "$(Cluster)"});
  return pattern;
}

Pattern Pattern::task() {
  Pattern pattern;
  pattern.pieces_.push_back({Kind::task, "$(Item)"});
  return pattern;
}

Pattern& Pattern::operator+=(const Pattern& more) {
  pieces_.insert(pieces_.end(), more.pieces_.begin(), more.pieces_.end());
  return *this;
}

std::string Pattern::macro_text() const {
  std::string joined;
  for (const auto& [kind, text] : pieces_) joined += kind == Kind::plain ? macro::escape(text) : text;
  return joined;
}

std::string Pattern::quoted_macro_text() const {
  return text::replace_all(text::replace_all(macro_text(), "'", "''"), "\"", "\"\"");
}

std::string Pattern::expression() const {
  std::vector<std::string> parts;
  parts.reserve(pieces_.size());
  for (const auto& [kind, text] : pieces_) {
    parts.push_back(kind == Kind::plain    ? literal(text)
                    : kind == Kind::set_id ? "ClusterId"
                                           : fmt::format("{} ?: ProcId", array_task));
  }
  const bool is_plain = pieces_.size() == 1 && pieces_.front().kind == Kind::plain;
  return is_plain ? parts.front() : fmt::format("strcat({})", text::join(parts, ", "));
}

Pattern Pattern::quoted() const {
  Pattern inside = *this;
  for (Piece& piece : inside.pieces_) piece.text = text::replace_all(piece.text, "'", "''");
  return "'" + inside + "'";
}

std::string Pattern::for_job(SetId set, std::uint32_t task) const {
  std::string joined;
  for (const auto& [kind, text] : pieces_)
    joined += kind == Kind::plain ? text : std::to_string(kind == Kind::set_id ? set : task);
  return joined;
}

protocol::Submission submission_of(client::Pool& pool, Request request) {
  Commands commands = {{"should_transfer_files", "NO"},
                       {"+TakesNodesHome", "true"},
                       // The slash keeps a blank at the end of the name.
                       {"initialdir", macro::escape(request.directory) + '/'},
                       {"input", request.input.macro_text()},
                       {"output", request.output.macro_text()},
                       {"error", request.error.macro_text()},
                       {"environment", environment_of(request.variables)},
                       {"hold", request.is_held ? "true" : ""}};
  add_settings(commands, request.settings);
  if (wants_a_card_by_property(request.settings.needs))
    commands.push_back({"request_gpus", client::cards_for_gpu_property(pool.describe())});
  std::erase_if(commands, [](const auto& command) { return command.text.empty(); });

  submit::CommandSet& job = request.job;
  job.commands.insert(job.commands.begin(), commands.begin(), commands.end());
  if (request.tasks) add_tasks(job, *request.tasks);
  return submit::to_submission(job);
}

protocol::SetInfo submit(client::Pool& pool, Request request) {
  return client::submit_set(pool, submission_of(pool, std::move(request)));
}

std::vector<protocol::Attribute> edits_for(const Settings& settings) {
  std::vector<protocol::Attribute> edits;
  const auto edit = [&](const std::string& attribute, std::string expression) {
    edits.emplace_back().set_name(attribute);
    edits.back().set_expression(std::move(expression));
  };
  for_each_number(settings, [&](const std::string&, const std::string& attribute, std::string number) {
    edit(attribute, std::move(number));
  });
  if (settings.name) edit("JobBatchName", literal(*settings.name));
  if (settings.queue) edit("BatchQueue", literal(*settings.queue));
  for (const auto& [attribute, text] : settings.labels) edit(attribute, literal(text));
  if (const auto nodes = settings.needs.nodes) edit(ads::gang_size, std::to_string(*nodes));
  if (settings.needs.nodes > 1) edit(ads::gang_is_spread, "true");
  if (wants_a_card_by_property(settings.needs)) edit("RequestGPUs", "1");
  if (std::string clauses = requirements_of(settings.needs, classad::Syntax::current); !clauses.empty())
    edit("Requirements", std::move(clauses));
  return edits;
}

submit::CommandSet::Command label(std::string_view attribute, std::string_view text) {
  return {fmt::format("+{}", attribute), macro::escape(literal(text, classad::Syntax::old))};
}

void spread_cores(Needs& needs, std::int64_t cores, const protocol::PoolInfo& pool) {
  std::vector<std::int64_t> sizes;
  for (const auto& status : pool.nodes()) sizes.push_back(ads::amount_of(status.node().resources(), "Cpus"));
  std::ranges::sort(sizes, std::greater{});
  const auto share = [&](std::int64_t nodes) { return (cores + nodes - 1) / nodes; };

  // Even parts come first, since they book no core too many. If nothing fits, the job waits and says why.
  needs.nodes = 1;
  needs.cpus = cores;
  for (const bool must_be_even : {true, false}) {
    for (std::uint32_t nodes = 1; nodes <= sizes.size(); ++nodes) {
      if (sizes[nodes - 1] < share(nodes) || (must_be_even && cores % nodes != 0)) continue;
      needs.nodes = nodes;
      needs.cpus = share(nodes);
      return;
    }
  }
}

std::optional<std::int64_t> parse_start_time(std::string_view text, std::int64_t now) {
  const std::size_t dot = text.find('.');
  std::string_view digits = text.substr(0, dot);
  const std::string_view seconds = dot == std::string_view::npos ? "00" : text.substr(dot + 1);
  const std::size_t length = digits.size();
  if (length < 4 || length > 12 || length % 2 != 0 || seconds.size() != 2 ||
      !std::ranges::all_of(digits, text::is_digit) || !std::ranges::all_of(seconds, text::is_digit))
    return std::nullopt;

  const std::time_t clock = now;
  std::tm wanted{};
  ::localtime_r(&clock, &wanted);
  const auto take_last_two = [&] {
    const int number = *text::to_number<int>(digits.substr(digits.size() - 2));
    digits.remove_suffix(2);
    return number;
  };
  wanted.tm_isdst = -1;
  wanted.tm_sec = *text::to_number<int>(seconds);
  wanted.tm_min = take_last_two();
  wanted.tm_hour = take_last_two();
  if (!digits.empty()) wanted.tm_mday = take_last_two();
  if (!digits.empty()) wanted.tm_mon = take_last_two() - 1;
  if (!digits.empty()) {
    const int year = take_last_two();
    wanted.tm_year = digits.empty() ? year + (year < 69 ? 100 : 0) : take_last_two() * 100 + year - 1900;
  }
  if (wanted.tm_sec > 60 || wanted.tm_min > 59 || wanted.tm_hour > 23 || wanted.tm_mday < 1 ||
      wanted.tm_mday > 31 || wanted.tm_mon < 0 || wanted.tm_mon > 11)
    return std::nullopt;

  // What is left out is that of the next day, month or year that has such a time. A leap day may be 8 years
  // off.
  int& next = length == 4 ? wanted.tm_mday : length == 6 ? wanted.tm_mon : wanted.tm_year;
  for (int tries = length > 8 ? 1 : 9; tries > 0; --tries, ++next) {
    std::tm found = wanted;
    const std::time_t time = std::mktime(&found);
    const bool is_a_date = length == 4 || found.tm_mon == wanted.tm_mon % 12;
    if (is_a_date && (time >= now || length > 8)) return time;
  }
  return std::nullopt;
}

}  // namespace roost::posix
