#include "dialects/torque/targets.h"

#include <algorithm>
#include <cstdio>

#include <fmt/core.h>

#include "classad/expr.h"
#include "dialects/torque/options.h"
#include "model/time.h"
#include "protocol/phases.h"

namespace roost::torque {
namespace {

protocol::Selection whole_set(SetId set) {
  protocol::Selection jobs;
  jobs.add_ranges()->set_set(set);
  return jobs;
}

/// A command with no operand starts no pool.
client::Pool pool_for(std::span<const std::string> operands, std::optional<std::chrono::seconds> patience) {
  if (operands.empty()) throw UsageError{"name a job"};
  client::Pool pool;
  if (patience) pool.outlast_outages(client::Pool::Clock::now() + *patience);
  return pool;
}

std::string_view state_name(protocol::Phase phase) {
  switch (phase) {
    case protocol::WAITING: return "QUEUED";
    case protocol::RUNNING: return "RUNNING";
    case protocol::SUSPENDED: return "SUSPENDED";
    case protocol::HELD: return "HELD";
    case protocol::CANCELLING: return "EXITING";
    default: return "COMPLETE";
  }
}

}  // namespace

std::optional<Target> find_target(client::Pool& pool, Id id, const std::optional<posix::Tasks>& tasks) {
  std::optional<posix::KnownSet> set = posix::find_set(pool, id.set, first_task);
  if (!set || (id.is_array && !set->tasks)) return std::nullopt;
  id.is_array = set->tasks.has_value();
  protocol::Selection jobs = whole_set(id.set);
  if (id.task) {
    jobs = set->tasks->select(id.set, posix::Tasks{{{*id.task, *id.task}}});
  } else if (tasks) {
    jobs = id.is_array ? set->tasks->select(id.set, *tasks) : protocol::Selection{};
  }
  if (jobs.ranges().empty()) return std::nullopt;
  return Target{id, std::move(*set), std::move(jobs)};
}

std::optional<posix::Tasks> tasks_in(const Flags& flags) {
  const std::optional<std::string_view> typed = flags.find('t');
  return typed ? std::optional{read_tasks(*typed)} : std::nullopt;
}

void Acts::add(protocol::Act act, const posix::Row& jobs) {
  const auto [place, is_new] = places_.try_emplace(act.SerializeAsString(), acts_.size());
  if (is_new) acts_.push_back(std::move(act));
  protocol::JobRange& range = *acts_[place->second].mutable_selection()->add_ranges();
  range.set_set(jobs.set.id());
  range.set_first(jobs.first);
  range.set_count(jobs.count);
}

std::size_t Acts::send(client::Pool& pool) const {
  std::size_t changed = 0;
  for (const protocol::Act& act : acts_) {
    const protocol::Acted acted = pool.act(act);
    for (const protocol::Acted::Result& result : acted.results()) changed += result.changed();
  }
  return changed;
}

protocol::Act make_act(protocol::Act::Verb verb, std::initializer_list<protocol::Phase> only_phases) {
  protocol::Act act;
  act.set_verb(verb);
  for (const protocol::Phase phase : only_phases) act.add_only_phases(phase);
  return act;
}

void add_edit(protocol::Act& act, std::string_view attribute, std::string expression) {
  protocol::Attribute& edit = *act.add_edits();
  edit.set_name(std::string{attribute});
  edit.set_expression(std::move(expression));
}

void add_label(protocol::Act& act, std::string_view attribute, std::string_view text) {
  add_edit(act, attribute, classad::unparse(classad::Value{text}));
}

Errand::Errand(std::string_view program, std::span<const std::string> operands,
               const std::optional<posix::Tasks>& tasks, std::optional<std::chrono::seconds> patience)
    : program_{program}, pool_{pool_for(operands, patience)}, server_{pool_} {
  for (const std::string& operand : operands) {
    if (means_all(operand)) {
      if (tasks) throw UsageError{"-t needs the id of an array"};
      add_all();
    } else if (const std::optional<Id> id = Id::parse(operand); !id) {
      status_ = report_malformed_id(program_, operand);
    } else if (std::optional<Target> target = find_target(pool_, *id, tasks); !target) {
      refuse_unknown(*id);
    } else if (!pool_.caller().speaks_for(target->set.info)) {
      status_ = report(program_, Refusal::unauthorized, target->id.text(server_.name()));
    } else {
      targets_.push_back(std::move(*target));
    }
  }
}

/// As in Torque, an administrator's ALL is everyone's jobs.
void Errand::add_all() {
  is_for_all_ = true;
  const client::Caller& caller = pool_.caller();
  const protocol::Sets queued = pool_.queued_sets(caller.is_administrator ? "" : caller.name);
  for (const protocol::SetInfo& set : queued.sets())
    targets_.push_back({{set.id(), set.job_count() > 1}, {set}, whole_set(set.id())});
}

void Errand::for_each_row(const Target& target, std::vector<std::string> attributes,
                          const std::function<void(const posix::Row&)>& visit) {
  bool has_any = false;
  const posix::RowQuery query{client::Listing::queue, {target.jobs}, std::move(attributes), first_task};
  posix::for_each_row(pool_, query, [&](const posix::Row& row) {
    if (protocol::is_finished(row.record.phase()) || row.record.phase() == protocol::CANCELLING) return true;
    visit(row);
    return has_any = true;
  });
  if (!has_any) refuse_state(target);
}

std::vector<const Target*> Errand::act(protocol::Act act) {
  std::vector<const Target*> unchanged;
  if (targets_.empty()) return unchanged;
  for (const Target& target : targets_) act.mutable_selection()->MergeFrom(target.jobs);
  const protocol::Acted acted = pool_.act(act);
  auto results = acted.results().begin();
  for (const Target& target : targets_) {
    const auto own = std::exchange(results, results + target.jobs.ranges_size());
    if (std::none_of(own, results, [](const auto& result) { return result.changed() > 0; }))
      unchanged.push_back(&target);
  }
  return unchanged;
}

void Errand::refuse(Refusal refusal, const Target& target, std::string_view why) {
  if (is_for_all_) return;
  const std::string id = target.id.text(server_.name());
  status_ = report(program_, refusal, why.empty() ? id : fmt::format("MSG={} {}", why, id));
}

void Errand::refuse_state(const Target& target) {
  if (is_for_all_) return;
  const std::int64_t finished_at = target.set.info.finished_at();
  if (finished_at != 0 && Duration{server_.now_ms - finished_at} > server_.keep_completed())
    return refuse_unknown(target.id);
  protocol::Phase phase = protocol::SUCCEEDED;
  client::for_each_stretch(pool_, client::Listing::queue, {target.jobs}, [&](const protocol::Stretch& jobs) {
    phase = jobs.record().phase();
    return false;
  });
  refuse(Refusal::wrong_state, target, fmt::format("invalid state for job - {}", state_name(phase)));
}

void Errand::refuse_unknown(const Id& id) {
  const std::string text = id.text(server_.name());
  // Programs know qdel's own words for it.
  if (program_ == "qdel") {
    fmt::print(stderr, "qdel: nonexistent job id: {}\n", text);
    status_ = exit_status(Refusal::unknown_job);
  } else {
    status_ = report(program_, Refusal::unknown_job, text);
  }
}

}  // namespace roost::torque
