#include "client/answer.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "ads/gangs.h"
#include "ads/overflow.h"
#include "ads/slot_ads.h"
#include "client/outlook.h"
#include "client/outsiders.h"
#include "client/prospects.h"
#include "client/reasons.h"
#include "model/ids.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::client {
namespace {

using protocol::Obstacle;

/// A share of a card is rounded down to what a person would type.
protocol::Attribute as_typed(protocol::Attribute edit) {
  const double thousandths = std::floor(text::to_number<double>(edit.expression()).value_or(0) * 1000 + 1e-6);
  if (edit.name() == "RequestGPUs" && thousandths > 0)
    edit.set_expression(fmt::format("{:.15g}", thousandths / 1000));
  return edit;
}

std::string edit_phrase(const protocol::Attribute& edit, const protocol::Explanation& why) {
  constexpr std::string_view request = "Request";
  const std::string& name = edit.name();
  const std::int64_t number = text::to_number<std::int64_t>(edit.expression()).value_or(0);
  const double amount = text::to_number<double>(edit.expression()).value_or(0);
  if (name == "RequireGPUs") return "drop its demands on the GPUs";
  if (name == "Requirements") return "drop the requirements that fail";
  if (name == "DeferralTime") return "drop its deferral_time";
  if (name == ads::want_overflow) return "let it overflow";
  if (name == ads::gang_size) {
    const auto counts_nodes = [](const protocol::Explanation::Tally& tally) {
      return tally.obstacle().kind() == Obstacle::GANG && tally.obstacle().subject() == "nodes";
    };
    return "run it on " +
           text::counted(number, std::ranges::any_of(why.tallies(), counts_nodes) ? "node" : "slot");
  }
  if (name == "MaxJobsPerMachine") return fmt::format("allow {} on a machine", named_amount("Jobs", amount));
  if (name == "JobMaterializeLimit") return fmt::format("allow {} at once", named_amount("Jobs", amount));
  if (name == "AllowedJobDuration" || name == "AllowedExecuteDuration") {
    return fmt::format("give it a time limit of {} (it is stopped if it runs longer)",
                       text::format_duration(std::chrono::seconds{number}));
  }
  const auto ask_for_size = [&](text::SizeUnit unit, std::string_view what) {
    return fmt::format("ask for {} of {}", text::exact_size(number, unit), what);
  };
  if (name == "RequestMemory") return ask_for_size(text::SizeUnit::mib, "memory");
  if (name == "RequestMemoryPerGPU") return ask_for_size(text::SizeUnit::mib, "GPU memory");
  if (name == "RequestDisk") return ask_for_size(text::SizeUnit::kib, "disk");
  if (name.starts_with(request)) return "ask for " + named_amount(name.substr(request.size()), amount);
  return fmt::format("set {} to {}", name, edit.expression());
}

/// Empty if the node's slots differ in it.
std::string start_setting(const protocol::Explanation& why, const protocol::PoolInfo& pool) {
  std::set<std::string> settings;
  for (const protocol::PoolInfo::NodeStatus& status : pool.nodes()) {
    const protocol::Node& node = status.node();
    if (node.name() != why.node()) continue;
    for (const protocol::Slot& slot : node.slots())
      settings.insert(classad::unparse(*ads::idle_slot_ad(node, slot).find("Start"), classad::Syntax::old));
  }
  return settings.size() == 1 ? " = " + *settings.begin() : "";
}

/// More nodes are no help to a job that waits for a cap or for its time.
bool lacks_a_node(const protocol::Explanation& why) {
  const Obstacle::Kind kind = why.obstacle().kind();
  return kind != Obstacle::NONE && kind != Obstacle::CAP && kind != Obstacle::DEFERRED;
}

/// What to do, and the command for it.
using Advice = std::pair<std::string, std::string>;

/// It is given even beside a remedy, since it lets the job run as it is.
Advice overflow_advice(const protocol::Explanation& why, const protocol::PoolInfo& pool) {
  const auto* prospect = lacks_a_node(why) ? willing_prospect(why) : nullptr;
  const auto opts_in = [](const protocol::Attribute& edit) { return edit.name() == ads::want_overflow; };
  if (prospect == nullptr || std::ranges::any_of(why.remedy(), opts_in)) return {};
  if (!why.may_overflow()) {
    return {"To let it overflow",
            fmt::format("condor_qedit {} {} true", to_string({why.set(), why.proc()}), ads::want_overflow)};
  }
  const protocol::Outlet* outlet = outlet_of(*prospect, pool);
  if (outlet == nullptr || outlet->state() != protocol::Outlet::PAUSED) return {};
  return {"To ask for allocations again", "roost overflow resume " + text::shell_word(outlet->name())};
}

/// For obstacles that no smaller request removes.
Advice advice_for(const protocol::Explanation& why, const protocol::PoolInfo& pool) {
  const std::string edit = "condor_qedit " + to_string({why.set(), why.proc()});
  const std::string_view someone = pool.user_is_administrator() ? "you" : "an administrator";
  const Obstacle* outside = outside_obstacle(why);
  const Obstacle& obstacle = outside != nullptr ? *outside : why.obstacle();
  switch (obstacle.kind()) {
    case Obstacle::DRAINING:
      return {fmt::format("When the maintenance is over, {} can end the drain", someone),
              pool.nodes_size() > 1 && !why.node().empty()
                  ? "roost nodes resume " + text::shell_word(why.node())
                  : "roost resume"};
    case Obstacle::NODE_AWAY:
      if (obstacle.wanted() != 0) {
        return {fmt::format("If that machine is off or gone, {} can end the wait", someone),
                "roost nodes dead " + text::shell_word(obstacle.subject())};
      }
      [[fallthrough]];
    case Obstacle::GANG: return {"To see how the machines stand", "roost nodes"};
    case Obstacle::OUTSIDE_USE:
      return {"To see what runs outside the queue",
              obstacle.subject() == "Cpus" || obstacle.subject() == "Memory" ? "roost status" : "roost gpus"};
    case Obstacle::OUT_OF_TIME:
    case Obstacle::ALLOCATION: return {"To see how the allocations stand", "roost overflow list"};
    case Obstacle::BEING_LEFT: return {"To see what is on the cards", "roost gpus"};
    case Obstacle::UNFIT_CARDS: return {"To see what cards there are", "roost gpus"};
    case Obstacle::GPU_TROUBLE:
    case Obstacle::TROUBLE:
      if (why.never()) return {"To see how the machines stand", "roost nodes"};
      return {"It starts by itself when that has passed. For more", "roost doctor"};
    case Obstacle::NO_NODES: return {"For the command that mends that", "roost doctor"};
    case Obstacle::WANTED_BY_OTHERS:
      return {"To let it take its turn like any other job", edit + " NiceUser=false AcctGroup=undefined"};
    case Obstacle::START:
      return {fmt::format("The job has to meet START{}. Otherwise {} can change that in roost.conf, and run",
                          start_setting(why, pool), someone),
              "roost reconfigure"};
    case Obstacle::CAP:
      if (obstacle.cap().kind() == protocol::Cap::LEARNING)
        return {"To see what its jobs have used so far", fmt::format("roost report {}", why.set())};
      if (obstacle.cap().kind() != protocol::Cap::CONCURRENCY) return {};
      return {fmt::format("If there is more of {} to go round, {} can raise {}_LIMIT in roost.conf, and run",
                          obstacle.cap().name(), someone, text::upper(obstacle.cap().name())),
              "roost reconfigure"};
    default: return {};
  }
}

}  // namespace

Answer::Answer(const protocol::Explanation& why, const protocol::PoolInfo& pool, Time now)
    : sentence{reason_sentence(why, pool, now)} {
  const Obstacle::Kind kind = why.obstacle().kind();
  was_remedy_sought = kind != Obstacle::NONE && kind != Obstacle::DEPENDENCY && kind != Obstacle::EARLIER_RUN;
  if (has_forecast(why) && kind != Obstacle::DEFERRED) {
    caveat = why.is_guess()
                 ? "The time is a guess: there is little to tell how long the jobs in its way will run."
                 : "The time is an estimate, from jobs' time limits and how long earlier ones took.";
  }

  for (const protocol::Explanation::Tally& tally : why.tallies()) {
    nodes.push_back({tally.nodes(), tally_phrase(tally), text::printable(tally.example())});
    if (failing_clause.empty() && tally.obstacle().kind() == Obstacle::REQUIREMENTS)
      failing_clause = text::printable(tally.obstacle().subject());
  }

  for (const protocol::Explanation::Prospect& prospect : why.prospects()) {
    if (!lacks_a_node(why)) break;
    outlets.push_back({text::printable(prospect.outlet()),
                       text::printable(prospect_phrase(prospect, why, pool)), !prospect.has_obstacle()});
  }

  Advice found = overflow_advice(why, pool);
  if (found.first.empty() && why.remedy().empty()) found = advice_for(why, pool);
  advice = text::printable(found.first);
  advice_command = text::printable(found.second);
  if (why.remedy().empty()) return;
  std::vector<std::string> phrases, words{"condor_qedit", to_string({why.set(), why.proc()})};
  for (const protocol::Attribute& exact : why.remedy()) {
    const protocol::Attribute edit = as_typed(exact);
    phrases.push_back(edit_phrase(edit, why));
    words.insert(words.end(), {text::shell_word(edit.name()), text::shell_word(edit.expression())});
  }
  remedy = text::printable(text::join(phrases, " and "));
  remedy_command = text::printable(text::join(words, " "));
}

std::vector<std::string> Answer::details() const {
  std::vector<std::string> lines;
  if (!caveat.empty()) lines = {"", caveat};
  if (!nodes.empty()) lines.emplace_back();
  std::size_t width = 0;
  for (const Nodes& some : nodes) width = std::max(width, text::counted(some.count, "node").size());
  for (const auto& [count, reason, example] : nodes) {
    if (nodes.size() == 1 && count == 1) {
      lines.push_back(fmt::format("  On {}: {}", example, reason));
    } else {
      lines.push_back(fmt::format("  {:{}}  {} ({}{})", text::counted(count, "node"), width, reason,
                                  count > 1 ? "such as " : "", example));
    }
  }
  if (!outlets.empty()) lines.emplace_back();
  for (const Outlet& outlet : outlets)
    lines.push_back(fmt::format("  Overflow to {}: {}", outlet.name, outlet.reason));
  if (!failing_clause.empty())
    lines.insert(lines.end(), {"", "The clause of its requirements that fails:", "  " + failing_clause});
  if (!remedy.empty()) {
    lines.insert(lines.end(),
                 {"", fmt::format("To start it now, {}{}:", editor.empty() ? "" : editor + " can ", remedy),
                  "  " + remedy_command});
  } else if (advice.empty() && was_remedy_sought) {
    lines.insert(lines.end(), {"", "roost found no edit that would start it now."});
  }
  if (!advice.empty()) lines.insert(lines.end(), {"", advice + ':', "  " + advice_command});
  return lines;
}

}  // namespace roost::client
