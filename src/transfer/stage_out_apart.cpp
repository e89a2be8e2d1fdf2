#include <sys/stat.h>

#include "protocol/staging.h"
#include "transfer/apart.h"
#include "transfer/cache.h"
#include "transfer/entries.h"
#include "transfer/homecoming.h"
#include "transfer/notes.h"
#include "transfer/outputs.h"

namespace roost::transfer {
namespace {

using protocol::TransferPlan;

std::string path_of(const TransferPlan& plan, const wire::Spool& spool) {
  return spool_of(plan, static_cast<protocol::Stream>(spool.stream()));
}

/// The notes lie where the job can damage them.
bool has_output(const TransferPlan& plan, const wire::Spool& spool) {
  const auto stream = static_cast<protocol::Stream>(spool.stream());
  if (stream != protocol::Stream::output && stream != protocol::Stream::error) return false;
  struct stat status{};
  return ::stat(path_of(plan, spool).c_str(), &status) == 0 && status.st_size > 0;
}

void send_outputs(Line& line, const TransferPlan& plan, const Outputs& outputs, Return returns) {
  const Destinations destinations{plan, returns};
  for (const auto& [name, item] : outputs.items) {
    const std::string own_name = known_as(plan, item);
    if (const auto place = destinations.of(name, own_name, item.kind); place && place->planned == "/dev/null")
      continue;
    wire::Entry entry = to_entry(name, item);
    if (own_name != name) entry.set_known_as(own_name);
    line.send(entry);
    if (item.kind == Item::Kind::file) line.send_file(item.source, item.stamp.size);
  }
  line.send(wire::Entry{});
}

/// The streams must get home even if nothing else can.
Outputs try_to_find_outputs(const TransferPlan& plan, Ending ending) try {
  return find_outputs(plan, manifest_of(plan.scratch()), ending);
} catch (const std::system_error& error) {
  return {.failure = error};
}

}  // namespace

std::uint64_t stage_out_apart(const TransferPlan& plan, const Caller& caller, Ending ending) {
  const wire::Notes notes = read_notes(plan.scratch());
  const Return returns = notes.has_moved() ? what_returns(plan, ending) : Return::nothing;
  const Outputs outputs = returns == Return::nothing ? Outputs{} : try_to_find_outputs(plan, ending);

  wire::Request request = new_request();
  wire::Deliver& deliver = *request.mutable_deliver();
  deliver.set_how(to_wire(ending.how));
  deliver.set_number(ending.number);
  deliver.set_has_moved(notes.has_moved());
  for (const wire::Spool& spool : notes.spools()) {
    if (has_output(plan, spool)) *deliver.add_spools() = spool;
  }
  if (outputs.failure) *deliver.mutable_unlisted() = to_fault(*outputs.failure);
  InputCache cache{plan};
  const bool has_news = !deliver.spools().empty() || returns != Return::nothing;
  if (!has_news && !cache.exists()) return 0;

  wire::Receipt receipt;
  receipt.set_inputs_recur(true);
  const auto talk = [&](Line& line) {
    line.send(request);
    for (const wire::Spool& spool : deliver.spools()) line.send_file(path_of(plan, spool), 0);
    send_outputs(line, plan, outputs, returns);
    deliver.set_is_repeat(true);
    receipt = line.receive<wire::Receipt>();
  };
  caller.converse(talk, [&] { return !has_news; });
  if (!receipt.inputs_recur()) cache.drop();
  if (receipt.has_fault()) throw to_error(receipt.fault());
  return receipt.bytes();
}

}  // namespace roost::transfer
