#include "dialects/posix/tasks.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "client/jobs.h"
#include "submit/limits.h"
#include "text/strings.h"

namespace roost::posix {
namespace {

std::optional<TaskRange> parse_range(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::string_view ends = text.substr(0, colon);
  const std::size_t dash = ends.find('-');
  const auto first = text::to_number<std::uint32_t>(ends.substr(0, dash));
  const auto last =
      dash == std::string_view::npos ? first : text::to_number<std::uint32_t>(ends.substr(dash + 1));
  const auto step =
      colon == std::string_view::npos ? 1 : text::to_number<std::uint32_t>(text.substr(colon + 1));
  if (!first || !last || !step || *last < *first || *step == 0) return std::nullopt;
  return TaskRange{*first, *last, *step};
}

/// Ranges that reach into each other become runs of consecutive tasks.
std::vector<TaskRange> merged(std::span<const TaskRange> ranges) {
  std::vector<std::uint32_t> tasks;
  for (const TaskRange& range : ranges) {
    for (std::uint32_t index = 0; index < range.size(); ++index)
      tasks.push_back(range.first + index * range.step);
  }
  std::ranges::sort(tasks);
  std::vector<TaskRange> runs;
  for (const std::uint32_t task : tasks) {
    if (runs.empty() || task - runs.back().last > 1) runs.push_back({task, task});
    runs.back().last = task;
  }
  return runs;
}

}  // namespace

Tasks::Tasks(std::vector<TaskRange> ranges) : ranges_{std::move(ranges)} {
  std::uint64_t count = 0;
  for (TaskRange& range : ranges_) {
    range.last -= (range.last - range.first) % range.step;
    count += std::uint64_t{range.last - range.first} / range.step + 1;
  }
  if (count > submit::max_jobs) {
    throw std::runtime_error{
        fmt::format("{} tasks are more than the limit of {} in one array", count, submit::max_jobs)};
  }
  std::ranges::sort(ranges_, {}, &TaskRange::first);
  const auto overlap = [](const TaskRange& a, const TaskRange& b) { return b.first <= a.last; };
  if (std::ranges::adjacent_find(ranges_, overlap) != ranges_.end()) ranges_ = merged(ranges_);
  for (const TaskRange& range : ranges_) ends_.push_back((ends_.empty() ? 0 : ends_.back()) + range.size());
}

std::optional<Tasks> Tasks::parse(std::string_view text) {
  std::vector<TaskRange> ranges;
  for (const std::string_view piece : text::split(text, ",")) {
    const std::optional<TaskRange> range = parse_range(piece);
    if (!range) return std::nullopt;
    ranges.push_back(*range);
  }
  return ranges.empty() ? std::nullopt : std::optional{Tasks{std::move(ranges)}};
}

std::string Tasks::text() const {
  std::string text;
  for (const auto& [first, last, step] : ranges_) {
    text += fmt::format("{}{}", text.empty() ? "" : ",", first);
    if (last != first || step != 1) text += fmt::format("-{}", last);
    if (step != 1) text += fmt::format(":{}", step);
  }
  return text;
}

std::uint32_t Tasks::task_of(std::uint32_t proc) const {
  const auto index = static_cast<std::size_t>(std::ranges::upper_bound(ends_, proc) - ends_.begin());
  const TaskRange& range = ranges_.at(index);
  return range.last - (ends_[index] - 1 - proc) * range.step;
}

std::optional<std::uint32_t> Tasks::proc_of(std::uint32_t task) const {
  const auto range = std::ranges::lower_bound(ranges_, task, {}, &TaskRange::last);
  if (range == ranges_.end() || task < range->first || (task - range->first) % range->step != 0)
    return std::nullopt;
  return ends_[static_cast<std::size_t>(range - ranges_.begin())] - 1 - (range->last - task) / range->step;
}

protocol::Selection Tasks::select(SetId set, const Tasks& wanted) const {
  protocol::Selection selection;
  for (std::uint32_t index = 0; index < wanted.size(); ++index) {
    if (const auto proc = proc_of(wanted.task_of(index))) client::add_job(selection, {set, *proc});
  }
  return selection;
}

}  // namespace roost::posix
