#include "scheduler/match.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "ads/dependencies.h"
#include "ads/values.h"
#include "classad/evaluate.h"
#include "model/codes.h"
#include "text/strings.h"

namespace roost::scheduler {
namespace {

constexpr std::string_view request_prefix = "Request";
constexpr double largest_amount = 1e18;

/// Nothing if it is not an amount. Units cannot be split, so a fraction takes a whole one.
std::optional<std::int64_t> requested(const std::string& attribute, const classad::Context& context) {
  const classad::Value value = classad::evaluate(attribute, context);
  if (value.is_undefined()) return 0;
  const std::optional<double> amount = value.as_real();
  if (!amount || !(*amount >= 0)) return std::nullopt;
  return static_cast<std::int64_t>(std::ceil(std::min(*amount, largest_amount)));
}

std::variant<ads::Resources, Refusal> fit(const Machine& machine, const classad::Context& context) {
  ads::Resources booking;
  std::optional<Refusal> in_use;
  for (int i = 0; i < machine.free().size(); ++i) {
    const protocol::Resource& free = machine.free()[i];
    const std::int64_t total = machine.node().resources(i).amount();
    const std::string attribute = std::string{request_prefix} + free.name();
    std::optional<std::int64_t> wanted = requested(attribute, context);
    if (!wanted) return RequestIsNoAmount{attribute};
    if (free.name() == "Cpus")
      wanted = std::max<std::int64_t>(*wanted, 1);  // Or nothing would bound their number.
    if (*wanted > total) return TooLittle{free.name(), *wanted, total};
    if (*wanted > free.amount() && !in_use) in_use = InUse{free.name(), *wanted, free.amount()};
    if (*wanted == 0 || in_use) continue;

    protocol::Resource& booked = *booking.Add();
    booked.set_name(free.name());
    booked.set_amount(*wanted);
    const auto named = std::min<std::int64_t>(*wanted, free.ids_size());
    booked.mutable_ids()->Add(free.ids().begin(), free.ids().begin() + named);
  }
  if (in_use) return *in_use;
  return booking;
}

Refusal blame(const classad::Expr& requirements, const Machine& machine, const classad::Context& context) {
  for (const classad::Expr& clause : classad::conjuncts(requirements)) {
    if (classad::is_true(clause, context)) continue;
    for (const classad::Reference& reference : classad::references(clause).attributes) {
      if (!text::starts_with_ignoring_case(reference.name, request_prefix)) continue;
      const std::string resource = reference.name.substr(request_prefix.size());
      const std::int64_t wanted = requested(reference.name, context).value_or(0);
      if (wanted > 0 && ads::find_resource(machine.free(), resource) == nullptr)
        return TooLittle{resource, wanted, 0};
    }
    return RequirementsUnmet{classad::unparse(clause, classad::Syntax::old)};
  }
  return RequirementsUnmet{classad::unparse(requirements, classad::Syntax::old)};
}

}  // namespace

Machine::Machine(const protocol::Node& node, ads::Resources free)
    : node_{&node},
      free_{std::move(free)},
      ad_{ads::machine_ad(node, free_)},
      reads_clock_{ads::dependencies(ad_, {"Requirements"}).reads_clock} {}

void Machine::set_free(ads::Resources free) {
  free_ = std::move(free);
  ads::show_resources(ad_, free_);
}

void Machine::book(const ads::Resources& booking) {
  ads::subtract(free_, booking);
  ads::show_resources(ad_, free_);
}

std::variant<ads::Resources, Refusal> match(const classad::Ad& job, const Machine& machine, Time now) {
  const classad::Context context{.my = &job, .target = &machine.ad(), .now = to_seconds(now)};
  std::variant<ads::Resources, Refusal> booking;
  if (!is_slotless(job)) {
    booking = fit(machine, context);
    if (std::holds_alternative<Refusal>(booking)) return booking;
    const classad::Expr* requirements = job.find("Requirements");
    if (requirements != nullptr && !classad::is_true(*requirements, context)) {
      return blame(*requirements, machine, context);
    }
    if (!classad::is_true("Requirements", {.my = &machine.ad(), .target = &job, .now = context.now})) {
      return MachineRefuses{};
    }
  }
  if (const auto start = classad::evaluate("DeferralTime", context).as_integer(); start > context.now) {
    constexpr std::int64_t far_future = 100'000'000'000;  // So that milliseconds do not overflow.
    return Deferred{from_millis(std::min(*start, far_future) * 1000)};
  }
  return booking;
}

std::vector<std::string> matched_attributes(const protocol::Node& node) {
  std::vector<std::string> attributes{"JobUniverse", "Requirements", "DeferralTime"};
  for (const protocol::Resource& resource : node.resources()) {
    attributes.push_back(std::string{request_prefix} + resource.name());
  }
  for (const protocol::Attribute& attribute : node.attributes()) {
    for (auto& [scope, name] : classad::references(classad::parse(attribute.expression())).attributes) {
      if (scope != classad::Reference::Scope::my) attributes.push_back(std::move(name));
    }
  }
  return attributes;
}

bool is_slotless(const classad::Ad& job) {
  const auto universe = static_cast<Universe>(ads::integer_of(job, "JobUniverse").value_or(0));
  return universe == Universe::local || universe == Universe::scheduler;
}

}  // namespace roost::scheduler
