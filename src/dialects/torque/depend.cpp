#include "dialects/torque/depend.h"

#include <algorithm>

#include <fmt/core.h>

#include "ads/prerequisites.h"
#include "ads/values.h"
#include "dialects/torque/attributes.h"
#include "dialects/torque/holds.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

constexpr std::size_t most_jobs = 20'000;

struct Kind {
  std::string_view attribute;
  /// The other jobs wait for this one.
  bool is_before = false;
};

[[noreturn]] void refuse(std::string_view item, std::string_view advice) {
  refuse_value("-W depend", item, advice);
}

/// `after` or `before`, then what must happen, and perhaps `array`.
Kind read_kind(std::string_view name) {
  const std::string_view typed = name;
  if (name.starts_with("sync"))
    refuse(typed, "jobs cannot be started together; ask for several nodes in one");
  const bool is_before = name.starts_with("before");
  if (is_before || name.starts_with("after")) {
    name.remove_prefix(std::string_view{is_before ? "before" : "after"}.size());
    if (name.ends_with("array")) name.remove_suffix(std::string_view{"array"}.size());
    if (name.empty() || name == "start") return {ads::after_start, is_before};
    if (name == "ok") return {ads::after_success, is_before};
    if (name == "notok") return {ads::after_failure, is_before};
    if (name == "any") return {ads::after_any_end, is_before};
  }
  refuse(typed,
         "the kinds are after, afterok, afternotok and afterany, their array and before forms, and on");
}

/// An array is `7[].server` or `7.server[]`, and may have a count of its tasks after the brackets.
Target find_job(client::Pool& pool, std::string_view typed) {
  std::string text{typed};
  std::optional<std::uint32_t> count;
  if (const std::size_t pair = text.find("[]"); pair != std::string::npos) {
    const std::size_t open = text.find('[', pair + 1), close = text.rfind(']');
    if (open < close) count = text::to_number<std::uint32_t>(typed.substr(open + 1, close - open - 1));
    if (open == std::string::npos || count) text = text.substr(0, text.find_first_of(".[@")) + "[]";
  }
  const std::optional<Id> id = Id::parse(text);
  if (!id) refuse(typed, "give an id such as 7.server or 7[]");
  std::optional<Target> target = find_target(pool, *id);
  if (!target) throw Dependencies::Invalid{fmt::format("there is no job {}", typed)};
  if (count && *count != target->set.info.job_count())
    refuse(typed, "a job cannot wait for a count of tasks; wait for all of them, or name some as 7[2]");
  return std::move(*target);
}

/// Calls `visit` for those of the jobs that are held for `on`.
void for_each_awaiting(client::Pool& pool, const protocol::Selection& jobs, std::string_view list,
                       const std::function<void(const posix::Row&, std::int64_t awaited)>& visit) {
  const posix::RowQuery query{client::Listing::queue,
                              {jobs},
                              {attribute::awaited_jobs, attribute::hold_types, std::string{list}},
                              first_task};
  posix::for_each_row(pool, query, [&](const posix::Row& row) {
    const std::int64_t awaited = ads::integer_of(row.ad, attribute::awaited_jobs).value_or(0);
    if (awaited > 0 && row.record.phase() == protocol::HELD) visit(row, awaited);
    return true;
  });
}

void require_awaiting(client::Pool& pool, const Target& target, std::string_view typed) {
  bool awaits = false;
  for_each_awaiting(pool, target.jobs, ads::after_success,
                    [&](const posix::Row&, std::int64_t) { awaits = true; });
  if (!awaits || !pool.caller().owns(target.set.info))
    throw Dependencies::Invalid{
        fmt::format("{} is not a job of yours that waits with depend=on:COUNT", typed)};
}

}  // namespace

Dependencies::Dependencies(client::Pool& pool, std::string_view server, std::string_view list) {
  if (static_cast<std::size_t>(std::ranges::count(list, ':')) > most_jobs)
    refuse(list, fmt::format("it names more than the limit of {} jobs", most_jobs));
  for (const std::string_view item : text::split(list, ",")) {
    const std::string name = text::lower(text::trim(item.substr(0, item.find(':'))));
    const std::vector<std::string_view> words =
        text::split(item.substr(std::min(item.find(':'), item.size())), ":");
    if (name == "on") {
      awaited_jobs_ = words.size() == 1 ? text::to_number<std::uint16_t>(words.front()).value_or(0) : 0;
      if (awaited_jobs_ == 0) refuse(item, "give a count above 0");
      label_ += fmt::format("{}on:{}", label_.empty() ? "" : ",", awaited_jobs_);
      continue;
    }
    const Kind kind = read_kind(name);
    if (!kind.is_before) prerequisites_.try_emplace(std::string{kind.attribute});
    if (!words.empty()) label_ += fmt::format("{}{}", label_.empty() ? "" : ",", name);
    for (const std::string_view word : words) {
      Target target = find_job(pool, word);
      label_ += ':' + target.id.text(server);
      if (kind.is_before) {
        require_awaiting(pool, target, word);
        successors_.push_back({kind.attribute, std::move(target.jobs)});
      } else {
        std::string& jobs = prerequisites_[std::string{kind.attribute}];
        jobs.append(jobs.empty() ? "" : " ").append(prerequisite_text(target));
      }
    }
  }
}

void Dependencies::bind_successors(client::Pool& pool, std::string_view jobs) const {
  for (const Successor& successor : successors_) {
    Acts edits, releases;
    for_each_awaiting(pool, successor.jobs, successor.attribute,
                      [&](const posix::Row& row, std::int64_t awaited) {
                        protocol::Act edit = make_act(protocol::Act::EDIT);
                        add_label(edit, successor.attribute,
                                  fmt::format("{} {}", ads::string_of(row.ad, successor.attribute), jobs));
                        add_edit(edit, attribute::awaited_jobs, std::to_string(awaited - 1));
                        edits.add(std::move(edit), row);
                        if (awaited == 1) set_holds(releases, row, without_holds(holds_of(row), "s"));
                      });
    edits.send(pool);
    releases.send(pool);
  }
}

std::string prerequisite_text(const Target& target) {
  const protocol::JobRange& jobs = target.jobs.ranges(0);
  return target.id.task ? to_string(JobId{jobs.set(), jobs.first()}) : std::to_string(jobs.set());
}

}  // namespace roost::torque
