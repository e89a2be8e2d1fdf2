#include "overflow/rules.h"

#include <algorithm>

#include "protocol/ledger.h"
#include "text/printable.h"
#include "text/strings.h"
#include "text/utf8.h"

namespace roost::overflow {
namespace {

using namespace std::chrono_literals;
using protocol::Sums;

constexpr Duration usual_idle = 30s;

double seconds_until(const protocol::Allocation& allocation, Time until) {
  const Duration held =
      std::clamp(until - from_millis(allocation.started_at()), Duration{}, protocol::longest_allocation);
  return std::chrono::duration<double>{held}.count();
}

}  // namespace

protocol::Outlet chosen_part(const protocol::Outlet& outlet) {
  protocol::Outlet chosen;
  chosen.set_name(outlet.name());
  chosen.set_engine(outlet.engine());
  protocol::Shape& shape = *chosen.mutable_shape();
  shape.set_cpus(outlet.shape().cpus());
  shape.set_memory_mib(outlet.shape().memory_mib());
  shape.set_gpus(outlet.shape().gpus());
  shape.set_disk_kib(outlet.shape().disk_kib());
  shape.set_time_ms(outlet.shape().time_ms());
  chosen.set_most_allocations(outlet.most_allocations());
  chosen.set_idle_ms(outlet.idle_ms() == 0 ? usual_idle.count() : outlet.idle_ms());
  *chosen.mutable_route() = outlet.route();
  return chosen;
}

std::string as_remark(std::string_view words, std::size_t longest) {
  const std::string_view kept = text::whole_characters(words, longest);
  const std::string line = text::join(text::split(text::trim(kept), "\r\n"), "; ");
  return text::printable(kept.size() < words.size() ? line + "..." : line);
}

bool was_time_up(const protocol::Allocation& allocation) {
  return allocation.joined_at() != 0 &&
         allocation.lost_at() + slack_of_limits.count() >= allocation.ends_at();
}

protocol::Cost cost_until(const protocol::Allocation& allocation, Time until) {
  const double seconds = seconds_until(allocation, until);
  protocol::Cost cost = allocation.cost();
  cost.set_allocations(1);
  cost.set_core_seconds(static_cast<double>(allocation.granted().cpus()) * seconds);
  cost.set_gpu_seconds(static_cast<double>(allocation.granted().gpus()) * seconds);
  return cost;
}

protocol::Charge charge_until(const protocol::Allocation& allocation, Time until) {
  const protocol::Cost cost = cost_until(allocation, until);
  protocol::Charge charge;
  charge.set_user(allocation.owner());
  charge.set_from(std::max(allocation.started_at(), to_millis(until - protocol::longest_allocation)));
  charge.set_until(std::max(to_millis(until), charge.from()));
  protocol::add(*charge.mutable_at_start(), Sums::ALLOCATIONS, 1);
  protocol::add(*charge.mutable_spread(), Sums::ALLOCATED_CORE_SECONDS, cost.core_seconds());
  protocol::add(*charge.mutable_spread(), Sums::ALLOCATED_GPU_SECONDS, cost.gpu_seconds());
  return charge;
}

}  // namespace roost::overflow
