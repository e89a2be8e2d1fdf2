#include "client/queue_defaults.h"

#include <algorithm>
#include <set>

#include "ads/node_list.h"
#include "ads/queues.h"
#include "ads/slot_ads.h"
#include "submit/commands.h"
#include "submit/rules.h"
#include "submit/set_index.h"
#include "text/strings.h"

namespace roost::client {
namespace {

using Defaults = google::protobuf::RepeatedPtrField<protocol::Macro>;
using Queues = google::protobuf::RepeatedPtrField<protocol::Queue>;

/// The same for all the ways of saying one thing.
std::string purpose_of(std::string_view macro) {
  const auto spelling = submit::find_command(submit::custom_attribute(macro).value_or(macro));
  const std::string name = text::lower(spelling ? spelling->command->name : macro);
  if (name == "request_gpu_memory") return "request_gpus";
  return name == "allowed_job_duration" ? "allowed_execute_duration" : name;
}

/// A queue for GPU nodes gives each job a card, unless its line says otherwise.
void imply_card(protocol::Queue& queue, const protocol::PoolInfo& pool) {
  const protocol::Resource* most = ads::find_resource(queue.job_limits(), "GPUs");
  if (!ads::has_property({queue.properties().begin(), queue.properties().end()}, ads::gpu_property) ||
      std::ranges::count(queue.defaults(), "request_gpus", &protocol::Macro::name) > 0 ||
      (most != nullptr && most->amount() == 0))
    return;
  protocol::Macro& card = *queue.add_defaults();
  card.set_name("request_gpus");
  card.set_text(cards_for_gpu_property(pool));
  card.set_is_default(true);
}

/// Those of the queue of each batch's first job. Null where that has no queue.
std::vector<const Defaults*> defaults_by_batch(const submit::Reading::Set& set,
                                               const submit::SetIdentity& identity, const Queues& queues,
                                               const protocol::Policy& policy) {
  const submit::SetIndex index{set.submission};
  submit::ParseCache cache;
  std::vector<const Defaults*> found;
  for (std::uint32_t first = 0; first < index.job_count(); first = index.place_of(first).batch_end) {
    submit::Draft job{index, identity, first, cache};
    const auto given = job.text("batch_queue");
    const std::string name = given ? given->text : ads::default_queue_for(submit::universe_of(job), policy);
    const auto queue = std::ranges::find_if(
        queues, [&](const protocol::Queue& each) { return text::equal_ignoring_case(each.name(), name); });
    found.push_back(queue == queues.end() ? nullptr : &queue->defaults());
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
  Queues queues = policy.queues();
  for (protocol::Queue& queue : queues) imply_card(queue, *destination.pool);
  if (std::ranges::all_of(queues, [](const auto& queue) { return queue.defaults().empty(); })) return;
  submit::SetIdentity identity{destination.first_set, destination.owner, current_time()};
  for (const submit::Reading::Set& set : reading.sets) {
    try {
      add_defaults(*set.submission, defaults_by_batch(set, identity, queues, policy));
    } catch (const submit::JobError&) {
      return;  // The checks meet the same fault, and say where it is.
    }
    ++identity.id;
  }
}

std::string cards_for_gpu_property(const protocol::PoolInfo& pool) {
  const bool has_cards = std::ranges::any_of(
      pool.nodes(), [](const auto& status) { return ads::amount_of(status.node().resources(), "GPUs") > 0; });
  const bool expects_cards =
      std::ranges::any_of(pool.policy().listed_nodes(), [](const auto& line) { return line.gpus() > 0; });
  return has_cards || expects_cards ? "1" : "(TARGET.TotalGPUs ?: 0) > 0 ? 1 : 0";
}

std::string cards_by_default(protocol::Queue queue, const protocol::PoolInfo& pool) {
  imply_card(queue, pool);
  const auto cards = std::ranges::find(queue.defaults(), "request_gpus", &protocol::Macro::name);
  return cards == queue.defaults().end() ? "0" : cards->text();
}

}  // namespace roost::client
