#include "cli/overrun.h"

#include <fmt/core.h>

#include "model/codes.h"
#include "model/troubles.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {

namespace {

struct Words {
  std::string_view flag, noun;
};

Words words_for(Overrun::Of of) {
  if (of == Overrun::Of::memory) return {"memory", "memory"};
  return of == Overrun::Of::disk ? Words{"disk", "scratch space"} : Words{"gpu-memory", "GPU memory"};
}

std::optional<Overrun::Of> what_ran_out(const protocol::Hold& hold) {
  if (HoldCode{hold.code()} != HoldCode::out_of_resources) return std::nullopt;
  if (hold.reason().find(share_of_gpu_memory) != std::string::npos) return Overrun::Of::gpu_memory;
  if (HoldSubcode{hold.subcode()} == HoldSubcode::memory) return Overrun::Of::memory;
  if (HoldSubcode{hold.subcode()} == HoldSubcode::disk) return Overrun::Of::disk;
  return std::nullopt;
}

}  // namespace

std::string Overrun::command(JobId id) const {
  return fmt::format("roost release --{} {} {}", words_for(of).flag, next_request, to_string(id));
}

/// The hold's reason reads "The job ran out of memory: FACTS. Try request_memory = 200M", or tells of the
/// machine.
std::optional<Overrun> overrun_of(const protocol::JobRecord& record) {
  const protocol::Hold& hold = record.hold();
  const std::optional<Overrun::Of> of = record.phase() == protocol::HELD ? what_ran_out(hold) : std::nullopt;
  if (!of) return std::nullopt;

  Overrun overrun{.of = *of};
  std::string_view facts = hold.reason();
  if (const std::size_t advice = facts.rfind(". Try request_"); advice != std::string_view::npos) {
    const std::string_view amount = facts.substr(facts.rfind(' ') + 1);
    if (text::parse_size(amount, text::SizeUnit::mib)) overrun.next_request = amount;
    facts = facts.substr(0, advice);
  }
  if (const std::size_t colon = facts.find(": "); colon != std::string_view::npos)
    facts.remove_prefix(colon + 2);
  overrun.reason = fmt::format("out of {}: {}{}", words_for(*of).noun, text::lower(facts.substr(0, 1)),
                               facts.substr(facts.empty() ? 0 : 1));
  return overrun;
}

}  // namespace roost::cli
