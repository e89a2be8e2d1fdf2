#include "client/queue_defaults.h"

#include <algorithm>
#include <set>

#include "submit/commands.h"
#include "submit/set_index.h"
#include "text/strings.h"

namespace roost::client {
namespace {

using Defaults = google::protobuf::RepeatedPtrField<protocol::Macro>;

/// The same for all the ways of saying one thing.
std::string purpose_of(std::string_view macro) {
  const auto spelling = submit::find_command(submit::custom_attribute(macro).value_or(macro));
  const std::string name = text::lower(spelling ? spelling->command->name : macro);
  if (name == "request_gpu_memory") return "request_gpus";
  return name == "allowed_job_duration" ? "allowed_execute_duration" : name;
}

/// Those of the queue of each batch's first job. Null where that has no queue.
std::vector<const Defaults*> defaults_by_batch(const submit::Reading::Set& set,
                                               const submit::SetIdentity& identity,
                                               const protocol::Policy& policy) {
  const submit::SetIndex index{set.submission};
  submit::ParseCache cache;
  std::vector<const Defaults*> found;
  for (std::uint32_t first = 0; first < index.job_count(); first = index.place_of(first).batch_end) {
    const auto given = submit::Draft{index, identity, first, cache}.text("batch_queue");
    const std::string& name = given ? given->text : policy.default_queue();
    const auto queue = std::ranges::find_if(policy.queues(), [&](const protocol::Queue& each) {
      return text::equal_ignoring_case(each.name(), name);
    });
    found.push_back(queue == policy.queues().end() ? nullptr : &queue->defaults());
  }
  return found;
}

void add_defaults(protocol::Submission& submission, const std::vector<const Defaults*>& defaults) {
  std::set<std::string> given;
  const Defaults* in_force = nullptr;
  for (std::size_t at = 0; protocol::Batch & batch : *submission.mutable_batches()) {
    // A batch's macros outlast it, so the last one's defaults are blanked before this one's own lines.
    Defaults macros;
    for (const protocol::Macro& old : in_force != nullptr ? *in_force : Defaults{}) {
      if (!given.contains(purpose_of(old.name()))) macros.Add()->set_name(old.name());
    }
    for (const protocol::Macro& macro : batch.macros()) given.insert(purpose_of(macro.name()));
    for (const std::string& variable : batch.variables()) given.insert(purpose_of(variable));
    in_force = defaults[at++];
    for (const protocol::Macro& macro : in_force != nullptr ? *in_force : Defaults{}) {
      if (!given.contains(purpose_of(macro.name()))) *macros.Add() = macro;
    }
    macros.MergeFrom(batch.macros());
    batch.mutable_macros()->Swap(&macros);
  }
}

}  // namespace

void apply_queue_defaults(submit::Reading& reading, const Destination& destination) {
  const protocol::Policy& policy = destination.pool->policy();
  if (std::ranges::all_of(policy.queues(), [](const auto& queue) { return queue.defaults().empty(); }))
    return;
  submit::SetIdentity identity{destination.first_set, destination.owner, current_time()};
  for (const submit::Reading::Set& set : reading.sets) {
    try {
      add_defaults(*set.submission, defaults_by_batch(set, identity, policy));
    } catch (const submit::JobError&) {
      return;  // The checks meet the same fault, and say where it is.
    }
    ++identity.id;
  }
}

}  // namespace roost::client
