#include "cli/overrun.h"

#include <fmt/core.h>

#include "model/codes.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {

std::string Overrun::command(JobId id) const {
  return fmt::format("roost release --{} {} {}", is_memory ? "memory" : "disk", next_request, to_string(id));
}

/// The hold's reason reads "The job ran out of memory: FACTS. Try request_memory = 200M", or tells of the
/// machine.
std::optional<Overrun> overrun_of(const protocol::JobRecord& record) {
  const protocol::Hold& hold = record.hold();
  if (record.phase() != protocol::HELD || HoldCode{hold.code()} != HoldCode::out_of_resources)
    return std::nullopt;
  const HoldSubcode subcode{hold.subcode()};
  if (subcode != HoldSubcode::memory && subcode != HoldSubcode::disk) return std::nullopt;

  Overrun overrun{.is_memory = subcode == HoldSubcode::memory};
  std::string_view facts = hold.reason();
  if (const std::size_t advice = facts.rfind(". Try request_"); advice != std::string_view::npos) {
    const std::string_view amount = facts.substr(facts.rfind(' ') + 1);
    if (text::parse_size(amount, text::SizeUnit::mib)) overrun.next_request = amount;
    facts = facts.substr(0, advice);
  }
  if (const std::size_t colon = facts.find(": "); colon != std::string_view::npos)
    facts.remove_prefix(colon + 2);
  overrun.reason = fmt::format("out of {}: {}{}", overrun.is_memory ? "memory" : "scratch space",
                               text::lower(facts.substr(0, 1)), facts.substr(facts.empty() ? 0 : 1));
  return overrun;
}

}  // namespace roost::cli
