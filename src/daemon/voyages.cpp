#include "daemon/voyages.h"

#include <fmt/core.h>

#include "agent/workers.h"
#include "daemon/request_limits.h"
#include "protocol/token.h"
#include "protocol/voyage.pb.h"

namespace roost::daemon {
namespace {

/// A voyage ends itself sooner, unless its owner has stopped it.
constexpr Duration longest_voyage = std::chrono::minutes{15};
constexpr std::size_t largest_report = std::size_t{4} << 20, most_parts = 50'000;

}  // namespace

struct Voyages::UnderWay {
  UnderWay(Loop& loop, protocol::Voyage voyage, Callback on_end)
      : plan{std::move(voyage)}, end{loop, std::move(on_end)} {}

  protocol::Voyage plan;
  /// What is said of it, unless it says otherwise.
  protocol::VoyageReport report;
  /// Of the submits that were left ashore.
  protocol::VoyageReport refusals;
  std::optional<Channel> channel;
  Timer end;
};

Voyages::Voyages(Parts parts) : parts_{std::move(parts)} {}
Voyages::~Voyages() = default;

void Voyages::abandon_all() { under_way_.clear(); }

void Voyages::begin(const protocol::Voyage& voyage) {
  const std::string& tag = voyage.outlet().tag();
  const auto& begun = under_way_[tag] =
      std::make_shared<UnderWay>(parts_.loop, voyage, [this, tag] { finish(tag); });
  begun->report.set_trouble("roost-overflow has not answered in time");
  begun->end.set(current_time() + longest_voyage);
  parts_.entrance.when_settled([this, weak = std::weak_ptr{begun}] {
    if (const auto waiting = weak.lock()) set_out(*waiting);
  });
}

void Voyages::set_out(UnderWay& voyage) try {
  complete_tickets(voyage);
  const auto take_report = [&voyage](const std::string& frame) {
    if (has_more_parts(frame, most_parts) || !voyage.report.ParseFromString(frame)) {
      voyage.report.Clear();
      voyage.report.set_trouble("roost-overflow has sent a report that cannot be read");
    }
    voyage.plan.Clear();
    return false;
  };
  const auto take_end = [&voyage] {
    if (voyage.plan.has_outlet())
      voyage.report.set_trouble("roost-overflow has died or could not start. The daemon's log may say why");
    voyage.channel.reset();
    voyage.end.set(Time{});
  };
  voyage.channel.emplace(parts_.loop,
                         agent::start_voyage(parts_.home, parts_.node.scratch_root(),
                                             voyage.plan.outlet().owner(), parts_.journal),
                         take_report, take_end);
  voyage.channel->guard(
      {.admits = [](std::size_t size, std::string_view) { return size <= largest_report; }});
  voyage.channel->send(voyage.plan);
} catch (const std::exception& error) {
  voyage.report.set_trouble(error.what());
  voyage.end.set(Time{});
}

/// With no port to dial, nothing is submitted. The rest of the voyage is as needed as ever.
void Voyages::complete_tickets(UnderWay& voyage) const {
  const Entrance& entrance = parts_.entrance;
  auto& tickets = *voyage.plan.mutable_submits();
  if (tickets.empty()) return;
  if (entrance.address().empty() || !entrance.failure().empty()) {
    for (const protocol::Ticket& ticket : tickets) {
      protocol::VoyageReport::Submitted& refused = *voyage.refusals.add_submitted();
      refused.set_allocation(ticket.allocation());
      refused.set_refusal(entrance.address().empty()
                              ? fmt::format("no agent could reach the pool, since LISTEN is not set in {}",
                                            parts_.home.config_file())
                              : entrance.failure());
    }
    return tickets.Clear();
  }
  const std::string& tunnel = voyage.plan.outlet().route().address();
  const std::vector<std::string> addresses = tunnel.empty() ? entrance.ways_in() : std::vector{tunnel};
  for (protocol::Ticket& ticket : tickets) {
    ticket.mutable_addresses()->Add(addresses.begin(), addresses.end());
    ticket.set_token(protocol::to_text({entrance.pin(), ticket.token()}));
  }
}

void Voyages::finish(const std::string& tag) {
  const auto ended = under_way_.extract(tag);
  UnderWay& voyage = *ended.mapped();
  voyage.report.MergeFrom(voyage.refusals);
  parts_.on_report(ended.key(), voyage.report);
}

}  // namespace roost::daemon
