#include "cli/selection.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "cli/suggestion.h"
#include "client/owners.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using protocol::Range;
using protocol::SetInfo;

constexpr std::uint32_t open_end = std::numeric_limits<std::uint32_t>::max();

/// How far back in the history a name is looked for.
constexpr std::uint32_t remembered_names = 1000;

/// A DAG's nodes have its name, and come and go with it.
void drop_nodes(std::vector<SetInfo>& sets) {
  const auto is_node = [](const SetInfo& set) { return set.parent() != 0; };
  if (!std::ranges::all_of(sets, is_node)) std::erase_if(sets, is_node);
}

/// The sets of that name in the queue, or else the latest that has finished.
std::vector<SetInfo> sets_called(client::Pool& pool, std::string_view name) {
  const auto has_name = [&](const SetInfo& set) { return !name.empty() && set.name() == name; };
  const protocol::Sets queued = pool.queued_sets(pool.caller().name);
  std::vector<SetInfo> found;
  std::ranges::copy_if(queued.sets(), std::back_inserter(found), has_name);
  drop_nodes(found);
  if (!found.empty()) return found;

  const protocol::Sets finished = finished_sets(pool, pool.caller().name, remembered_names);
  std::ranges::copy_if(finished.sets(), std::back_inserter(found), has_name);
  drop_nodes(found);
  if (!found.empty()) return {std::ranges::max(found, {}, &SetInfo::id)};

  std::vector<KnownName> known;
  for (const protocol::Sets* sets : {&queued, &finished}) {
    for (const SetInfo& set : sets->sets()) {
      if (!set.name().empty()) known.push_back({set.name()});
    }
  }
  const auto meant = suggest(name, known);
  throw std::runtime_error{
      fmt::format("{} is neither an id, such as 12, 12.3 or 12.3-9, nor the name of a set{}{}", quote(name),
                  pool.home().is_shared() ? " of yours" : "",
                  meant ? fmt::format("; did you mean {}?", quote(*meant)) : "")};
}

/// Also `12.head` and `12[].head`, as Torque's qsub prints a set.
std::optional<Range> range_named(client::Pool& pool, std::string_view word) {
  if (const auto range = parse_range(word)) return range;
  const std::size_t dot = word.find('.');
  std::string_view number = word.substr(0, dot);
  if (number.ends_with("[]")) number.remove_suffix(2);
  const bool is_torques = dot != std::string_view::npos && text::to_number<SetId>(number) &&
                          word.substr(dot + 1) == pool.describe().host();
  return is_torques ? parse_range(number) : std::nullopt;
}

std::map<SetId, SetInfo> look_up(client::Pool& pool, std::span<const Range> ranges) {
  std::map<SetId, SetInfo> sets;
  if (ranges.empty()) return sets;
  protocol::ListSets request;
  for (const Range& range : ranges) request.add_ids(range.set);
  const protocol::Sets reply = pool.list_sets(request);
  for (const SetInfo& set : reply.sets()) sets.emplace(set.id(), set);
  return sets;
}

/// For a node, the DAG that its owner submitted.
SetInfo outermost(client::Pool& pool, const SetInfo& set) {
  if (set.parent() == 0) return set;
  const Range parent{set.parent()};
  const std::map<SetId, SetInfo> found = look_up(pool, {&parent, 1});
  return found.empty() ? set : outermost(pool, found.begin()->second);
}

}  // namespace

Selection Selection::named(client::Pool& pool, std::span<const std::string_view> words) {
  Selection selection;
  std::vector<Range> ranges;
  for (const std::string_view word : words) {
    if (const auto range = range_named(pool, word)) {
      ranges.push_back(*range);
    } else {
      for (const SetInfo& set : sets_called(pool, word)) selection.add(set);
    }
  }

  const std::map<SetId, SetInfo> sets = look_up(pool, ranges);
  for (Range range : ranges) {
    const bool is_whole = range.end == open_end;
    if (!sets.contains(range.set)) {
      throw std::runtime_error{
          fmt::format("there is no job {}", is_whole ? std::to_string(range.set) : range_id(range))};
    }
    const SetInfo& set = sets.at(range.set);
    if (is_whole) range.end = set.job_count();
    if (range.end > set.job_count()) {
      throw std::runtime_error{fmt::format("there is no job {}.{}: set {} has only {}", range.set,
                                           range.end - 1, range.set,
                                           range_id({range.set, 0, set.job_count()}))};
    }
    selection.add(set, range);
  }
  return selection;
}

Selection Selection::latest(client::Pool& pool) {
  const Range newest{pool.describe().next_set() - 1};
  for (const auto& [id, set] : look_up(pool, {&newest, 1})) {
    if (pool.caller().owns(set)) return of({{outermost(pool, set)}});
  }
  // The queue first, so that a set that finishes meanwhile is not missed by both.
  protocol::Sets own = pool.queued_sets(pool.caller().name);
  own.MergeFrom(finished_sets(pool, pool.caller().name, remembered_names));
  if (own.sets().empty()) return {};
  return of({{outermost(pool, std::ranges::max(own.sets(), {}, &SetInfo::id))}});
}

Selection Selection::known(client::Pool& pool, const std::vector<SetId>& ids) {
  std::vector<Range> ranges;
  ranges.reserve(ids.size());
  for (const SetId id : ids) ranges.push_back({id});
  Selection selection;
  for (const auto& [id, set] : look_up(pool, ranges)) selection.add(set);
  return selection;
}

Selection Selection::of(std::span<const SetInfo> sets) {
  Selection selection;
  for (const SetInfo& set : sets) selection.add(set);
  return selection;
}

void Selection::add(const SetInfo& set, const Range& range) {
  sets_.emplace(set.id(), set);
  message_.MergeFrom(to_message(range));
}

std::vector<Range> Selection::ranges() const { return protocol::RangeSet{message_}.ranges(); }

std::uint64_t Selection::job_count() const {
  std::uint64_t count = 0;
  for (const Range& range : ranges()) count += range.end - range.first;
  return count;
}

bool Selection::has_whole_sets() const {
  return std::ranges::all_of(ranges(), [&](const Range& range) {
    return range.end - range.first == sets_.at(range.set).job_count();
  });
}

void Selection::require_rights(const client::Caller& caller, std::string_view deed) const {
  for (const auto& [id, set] : sets_) {
    if (!caller.speaks_for(set)) throw std::runtime_error{client::not_yours(set, deed)};
  }
}

std::string Selection::ids() const {
  std::vector<std::string> words;
  for (const Range& range : ranges()) {
    const SetInfo& set = sets_.at(range.set);
    words.push_back(range.end - range.first == set.job_count() ? set_id(set) : range_id(range));
  }
  return text::join(words, " ");
}

std::runtime_error no_jobs_yet(const client::Pool& pool) {
  return std::runtime_error{pool.home().is_shared() ? "you have no jobs yet" : "there are no jobs yet"};
}

protocol::Sets finished_sets(client::Pool& pool, const std::string& owner, std::uint32_t limit) {
  protocol::ListSets request;
  request.set_finished(true);
  request.set_owner(owner);
  request.set_limit(limit);
  return pool.list_sets(request);
}

std::optional<Range> parse_range(std::string_view word) {
  const std::size_t dash = word.find('-');
  const auto start = parse_job_pattern(word.substr(0, dash));
  if (!start) return std::nullopt;
  if (!start->proc)
    return dash == std::string_view::npos ? std::optional{Range{start->set, 0, open_end}} : std::nullopt;

  std::optional<std::uint32_t> last = start->proc;
  if (dash != std::string_view::npos) {
    const std::string_view end = word.substr(dash + 1);
    const auto job = parse_job_pattern(end);
    last = job && job->proc && job->set == start->set ? job->proc : text::to_number<std::uint32_t>(end);
  }
  if (!last || *last < *start->proc || *last >= open_end - 1) return std::nullopt;
  return Range{start->set, *start->proc, *last + 1};
}

std::string range_id(const Range& range) {
  const std::string first = to_string({range.set, range.first});
  return range.end == range.first + 1 ? first : fmt::format("{}-{}", first, range.end - 1);
}

std::string set_id(const SetInfo& set) {
  return set.job_count() == 1 ? to_string({set.id(), 0}) : std::to_string(set.id());
}

protocol::Selection to_message(const Range& range) {
  protocol::Selection message;
  protocol::JobRange& jobs = *message.add_ranges();
  jobs.set_set(range.set);
  jobs.set_first(range.first);
  jobs.set_count(range.end - range.first);
  return message;
}

}  // namespace roost::cli
