#include "daemon/inherited_leases.h"

#include "daemon/journal.h"
#include "launch/lease.h"

namespace roost::daemon {
namespace {

constexpr Duration pace = std::chrono::seconds{1};

}  // namespace

InheritedLeases::InheritedLeases(Loop& loop, std::string lease_file)
    : lease_file_{std::move(lease_file)}, next_{loop, [this] { renew(); }} {}

void InheritedLeases::take(const protocol::AgentReport& report) {
  const bool may_inherit = report.has_node() && launch::last_contact(lease_file_);
  if (report.has_node()) runs_.clear();
  for (const launch::RunState& state : report.runs()) {
    if (may_inherit) runs_.insert(state.run());
    if (state.stage() == launch::RunState::ENDED) runs_.erase(state.run());
  }
  if (may_inherit) renew();
}

void InheritedLeases::renew() try {
  if (runs_.empty()) return;
  launch::note_contact(lease_file_, launch::boot_ms());
  next_.set(current_time() + pace);
} catch (const std::exception& error) {
  report_failure(error.what());
}

}  // namespace roost::daemon
