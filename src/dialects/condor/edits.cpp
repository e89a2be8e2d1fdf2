#include "dialects/condor/edits.h"

#include <algorithm>
#include <cstdio>
#include <limits>
#include <map>

#include <fmt/core.h>

#include "ads/job_ads.h"
#include "dialects/condor/ad_files.h"
#include "dialects/condor/matches.h"
#include "dialects/condor/pool_flags.h"
#include "dialects/condor/table.h"
#include "dialects/condor/terms.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::condor {
namespace {

using Words = std::span<const std::string_view>;
using Edits = std::vector<classad::Attribute>;

constexpr auto qedit_flags =
    joined(std::to_array<Flag>({
               {"constraint", 1, "<expr>", "Only jobs for which it is true"},
               {"jobids", 1, "<a,b,c>", "Only these jobs and clusters"},
               {"owner", 1, "<user>", "Only this user's jobs"},
               {"edits", 1, "<file>", "Take the edits from a file of `Name = value` lines", "long|new"},
               {"dry-run", 2, "", "Say what would be set, and set nothing"},
               {"forward", 1},
           }),
           pool_flags);
constexpr Usage qedit_usage{
    "condor_qedit", "[options] <cluster>[.<proc>]... | <user>  <attribute> <value> | <attribute>=<value> ...",
    qedit_flags};

constexpr auto prio_flags = joined(std::to_array<Flag>({
                                       {"p", 1, "<priority>", "Set the priority; higher runs sooner"},
                                       {"all", 1, "", "All of your jobs; for an administrator, everyone's"},
                                   }),
                                   pool_flags);
constexpr Usage prio_usage{
    "condor_prio", "-p <priority> | +<step> | -<step>  <cluster>[.<proc>]... | <user>... | -a", prio_flags};

/// Returns how many jobs it changed.
std::size_t send_edits(client::Pool& pool, protocol::Selection selection, const Edits& edits) {
  protocol::Act request;
  request.set_verb(protocol::Act::EDIT);
  *request.mutable_selection() = std::move(selection);
  for (const auto& [name, expr] : edits) {
    protocol::Attribute& edit = *request.add_edits();
    edit.set_name(name);
    edit.set_expression(classad::unparse(expr));
  }
  const protocol::Acted acted = pool.act(request);
  std::size_t changed = 0;
  for (const auto& result : acted.results()) changed += result.changed();
  return changed;
}

/// Takes the ids, or the one user, off the front of `operands`.
JobFilter take_jobs_to_edit(const CommandLine& line, Words& operands) {
  std::vector<std::string_view> ids;
  for (const std::string_view list : line.values("jobids")) {
    for (const std::string_view id : text::split(list)) {
      if (!read_job_operand(id)) throw UsageError{fmt::format("'{}' is not a job's id", text::printable(id))};
      ids.push_back(id);
    }
  }
  for (; !operands.empty() && parse_job_pattern(operands.front()); operands = operands.subspan(1)) {
    ids.push_back(operands.front());
  }
  if (ids.empty() && !line.has("constraint") && !line.has("owner")) {
    if (operands.empty()) throw UsageError{"name the jobs to edit: ids, a user, or -constraint"};
    ids.push_back(operands.front());
    operands = operands.subspan(1);
  }
  JobFilter filter{ids, line.values("constraint")};
  for (const std::string_view owner : line.values("owner")) filter.require_owner(owner);
  return filter;
}

Edits read_edits(const CommandLine& line, Words words) {
  Edits edits;
  if (const Argument* file = line.find("edits")) {
    for (const classad::Ad& ad : read_ads(*file))
      std::ranges::copy(ad.own_attributes(), std::back_inserter(edits));
  }
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t equals = words[i].find('=');
    const std::string name = text::printable(text::trim(words[i].substr(0, equals)));
    const bool has_own_value = equals != std::string_view::npos;
    if (!has_own_value && ++i == words.size())
      throw UsageError{fmt::format("a value is missing after {}", name)};
    const std::string_view value = has_own_value ? words[i].substr(equals + 1) : words[i];
    edits.push_back({name, parse_expression(value, "the value for " + name)});
  }
  if (edits.empty())
    throw UsageError{"name an attribute and its value, as in: condor_qedit 12 RequestMemory 4096"};
  for (const auto& [name, expr] : edits) {
    if (!classad::is_plain_name(name)) {
      throw UsageError{fmt::format("\"{}\" cannot be an attribute's name", text::printable(name))};
    }
    if (ads::is_read_only(name)) {
      throw UsageError{fmt::format("Update of immutable attribute \"{}\" is not allowed.", name)};
    }
  }
  return edits;
}

/// `request_memory` is the submit file's word. As an attribute it would be new, and change nothing.
void warn_of_submit_words(const Edits& edits, const classad::Ad& job) {
  for (const classad::Attribute& known : job.attributes()) {
    for (const auto& [name, expr] : edits) {
      if (job.find(name) || !text::equal_ignoring_case(text::replace_all(name, "_", ""), known.name))
        continue;
      fmt::print(stderr, "condor_qedit: warning: {} is a new attribute; did you mean {}?\n", name,
                 known.name);
    }
  }
}

std::int64_t read_priority(std::string_view word) {
  const auto number = text::to_number<std::int32_t>(word.substr(word.starts_with('+') ? 1 : 0));
  if (!number) {
    throw UsageError{
        fmt::format("a priority is a whole number that fits in 32 bits, not '{}'", text::printable(word))};
  }
  return *number;
}

}  // namespace

int edit_jobs(Words arguments) {
  const auto line = CommandLine::parse(qedit_usage, arguments);
  if (!line) return 0;
  require_local_pool(*line);
  const std::vector<std::string_view> operands = line->operands();
  Words rest = operands;
  JobFilter filter = take_jobs_to_edit(*line, rest);
  const Edits edits = read_edits(*line, rest);

  client::Pool pool;
  if (!filter.is_specific()) filter.keep_to_own(pool);
  protocol::Selection selection;
  std::size_t count = 0;
  for_each_matching_group(pool, filter, {}, [&](const JobGroup& jobs) {
    if (!pool.caller().speaks_for(*jobs.set)) {
      throw std::runtime_error{fmt::format(
          "Failed to set attribute \"{}\" for job {}.\nPermission denied: {}. No attributes were set.",
          edits.front().name, to_string(jobs.first), client::not_yours(*jobs.set, "edit it"))};
    }
    if (count == 0) warn_of_submit_words(edits, jobs.ad);
    add_group(selection, jobs);
    count += jobs.count;
    return true;
  });
  const bool is_dry_run = line->has("dry-run");
  if (count > 0 && !is_dry_run) count = send_edits(pool, std::move(selection), edits);
  if (count == 0) {
    throw std::runtime_error{
        fmt::format("Failed to set attribute \"{}\": no job in the queue matches.", edits.front().name)};
  }
  for (const auto& [name, expr] : edits) {
    print_text(
        fmt::format("{}Set attribute \"{}\" for {} matching jobs.\n", is_dry_run ? "Can " : "", name, count));
  }
  return 0;
}

int set_priority(Words arguments) {
  const auto line = CommandLine::parse(prio_usage, arguments);
  if (!line) return 0;
  require_local_pool(*line);
  std::vector<std::string_view> jobs, changes = line->values("p");
  for (const std::string_view word : line->operands()) {
    (word.starts_with('+') || word.starts_with('-') ? changes : jobs).push_back(word);
  }
  if (changes.size() != 1) throw UsageError{"give one new priority, as in -p 5, or one step, as in +2 or -2"};
  if (jobs.empty() != line->has("all")) throw UsageError{"name the jobs by ids or users, or else give -a"};
  const std::int64_t change = read_priority(changes.front());

  client::Pool pool;
  std::map<std::int64_t, protocol::Selection> jobs_by_new_priority;
  JobFilter filter{jobs};
  if (!filter.is_specific()) filter.keep_to_own(pool);
  SetId last_refused = 0;
  for_each_matching_group(pool, filter, {.attributes = {"JobPrio"}}, [&](const JobGroup& group) {
    if (!pool.caller().speaks_for(*group.set)) {
      if (std::exchange(last_refused, group.first.set) == group.first.set) return true;
      fmt::print(stderr, "Couldn't set new priority for {}.\nPermission denied: {}.\n",
                 to_string(group.first), client::not_yours(*group.set, "edit it"));
      return true;
    }
    const auto bounded = [](std::int64_t number) {
      using Limits = std::numeric_limits<std::int32_t>;
      return std::clamp<std::int64_t>(number, Limits::min(), Limits::max());
    };
    const std::int64_t base = line->has("p") ? 0 : bounded(integer_of("JobPrio", context_of(group.ad)));
    add_group(jobs_by_new_priority[bounded(base + change)], group);
    return true;
  });
  for (auto& [priority, selection] : jobs_by_new_priority) {
    send_edits(pool, std::move(selection), {{"JobPrio", classad::Expr{classad::Value{priority}}}});
  }
  // HTCondor's exit status is 0 for this and for a refusal too.
  if (jobs_by_new_priority.empty() && last_refused == 0)
    std::fputs("condor_prio: warning: no job in the queue matches\n", stderr);
  return 0;
}

}  // namespace roost::condor
