#include "client/refusals.h"

#include <fmt/core.h>

#include "scheduler/match.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::client {
namespace {

using scheduler::Refusal;

std::string bare_amount(std::string_view resource, std::int64_t amount) {
  if (amount == 0) return "none";
  if (resource == "Memory") return text::format_size(amount, text::SizeUnit::mib);
  if (resource == "Disk") return text::format_size(amount, text::SizeUnit::kib);
  return std::to_string(amount);
}

std::string named_amount(std::string_view resource, std::int64_t amount) {
  if (resource == "Cpus") return text::counted(amount, "CPU");
  if (resource == "GPUs") return text::counted(amount, "GPU");
  const bool is_size = resource == "Memory" || resource == "Disk";
  return fmt::format("{} of {}", bare_amount(resource, amount), is_size ? text::lower(resource) : resource);
}

struct Phrase {
  std::string operator()(const scheduler::TooLittle& refusal) const {
    return fmt::format("it asks for {}, and the machine has {}",
                       named_amount(refusal.resource, refusal.wanted),
                       bare_amount(refusal.resource, refusal.total));
  }
  std::string operator()(const scheduler::InUse& refusal) const {
    return fmt::format("needs {}, {} free", named_amount(refusal.resource, refusal.wanted),
                       bare_amount(refusal.resource, refusal.free));
  }
  std::string operator()(const scheduler::RequestIsNoAmount& refusal) const {
    return fmt::format("its {} is not an amount", refusal.attribute);
  }
  std::string operator()(const scheduler::RequirementsUnmet& refusal) const {
    return fmt::format("the machine does not meet its requirement {}", refusal.clause);
  }
  std::string operator()(const scheduler::MachineRefuses& /*refusal*/) const {
    return "the machine's START setting turns it down";
  }
  std::string operator()(const scheduler::Deferred& refusal) const {
    const auto left = std::chrono::ceil<std::chrono::seconds>(refusal.until - current_time());
    return fmt::format("its start time is {} away", text::format_duration(left));
  }
};

std::string describe(const Refusal& refusal) { return text::printable(std::visit(Phrase{}, refusal)); }

/// The first machine's refusal, if every machine refuses.
template <typename Free>
std::optional<Refusal> refusal_by_all(const classad::Ad& job, const protocol::PoolInfo& pool,
                                      const Free& free) {
  std::optional<Refusal> first;
  for (const protocol::PoolInfo::NodeStatus& status : pool.nodes()) {
    auto verdict = scheduler::match(job, {status.node(), free(status)}, current_time());
    if (!std::holds_alternative<Refusal>(verdict)) return std::nullopt;
    if (!first) first = std::get<Refusal>(std::move(verdict));
  }
  return first;
}

}  // namespace

std::optional<std::string> why_never(const classad::Ad& job, const protocol::PoolInfo& pool) {
  const auto refusal =
      refusal_by_all(job, pool, [](const auto& status) { return status.node().resources(); });
  if (!refusal || std::holds_alternative<scheduler::Deferred>(*refusal)) return std::nullopt;
  return describe(*refusal);
}

std::optional<std::string> why_waiting(const classad::Ad& job, const protocol::PoolInfo& pool) {
  const auto refusal = refusal_by_all(job, pool, ads::free_resources);
  if (!refusal) return std::nullopt;
  // That something is in use does not matter to a job that could not run anyway.
  return why_never(job, pool).value_or(describe(*refusal));
}

}  // namespace roost::client
