#include "dialects/gridengine/places.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "ads/node_list.h"
#include "classad/evaluate.h"
#include "classad/expr.h"
#include "client/nodes.h"
#include "dialects/gridengine/options.h"
#include "model/hosts.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

std::string literal(std::string_view text) { return classad::unparse(classad::Value{text}); }

/// With no values it asks for what was typed, which no node has, so that `qstat -j` can say so.
std::string is_one_of(std::string_view attribute, const std::set<std::string>& values,
                      std::string_view typed) {
  std::vector<std::string> clauses;
  clauses.reserve(values.size());
  for (const std::string& value : values)
    clauses.push_back(fmt::format("TARGET.{} == {}", attribute, literal(value)));
  return values.empty() ? fmt::format("TARGET.{} == {}", attribute, literal(typed))
                        : text::join(clauses, " || ");
}

bool allows(const protocol::Queue& queue, const posix::Needs& needs) {
  if (queue.time_limit_ms() > 0 && needs.time && needs.time->count() > queue.time_limit_ms() / 1000)
    return false;
  return std::ranges::all_of(queue.job_limits(), [&](const protocol::Resource& limit) {
    const std::string name = text::lower(limit.name());
    const auto wanted = name == "cpus" ? needs.cpus : name == "gpus" ? needs.gpus : needs.memory_mib;
    const bool is_known = name == "cpus" || name == "gpus" || name == "memory";
    return !is_known || wanted.value_or(0) * needs.nodes.value_or(1) <= limit.amount();
  });
}

}  // namespace

bool names_node(std::string_view hosts, const protocol::Node& node) {
  const std::string wanted = text::lower(hosts), name = text::lower(node.name());
  if (wanted.starts_with('@'))
    return wanted == "@allhosts" || ads::has_property(ads::properties_of(node), wanted.substr(1));
  if (!is_wildcard(wanted)) return is_same_host(wanted, name) || is_same_host(wanted, node.host_name());
  return matches(wanted, wanted.find('.') == std::string::npos ? short_host_name(name) : name);
}

std::optional<std::string> host_clause(std::string_view hosts, const protocol::PoolInfo& pool) {
  if (hosts == "*" || hosts == "@allhosts") return "true";
  std::set<std::string> names;
  for (const auto& status : pool.nodes()) {
    if (names_node(hosts, status.node())) names.insert(status.node().name());
  }
  if (hosts == "localhost") names.insert(client::name_of_this_node(pool));
  if (names.empty() && !is_wildcard(hosts)) return std::nullopt;
  return is_one_of("Machine", names, hosts);
}

std::string architecture_clause(std::string_view wanted, const protocol::PoolInfo& pool) {
  std::set<std::string> kinds;
  for (const auto& status : pool.nodes()) {
    const std::string name = architecture_of(status.node());
    // Earlier releases put the kernel's version into the name.
    for (const std::string& each :
         {name, "lx24" + name.substr(2), "lx26" + name.substr(2), status.node().arch()}) {
      if (matches(wanted, each)) kinds.insert(status.node().arch());
      if (wanted.find('!') != std::string_view::npos) break;
    }
  }
  return is_one_of("Arch", kinds, wanted);
}

std::optional<std::string> attribute_clause(std::string_view name, std::string_view value,
                                            const protocol::PoolInfo& pool) {
  const std::optional<bool> truth = parse_bool(value);
  std::optional<classad::Value> example;
  std::set<std::string> fitting;
  for (const auto& status : pool.nodes()) {
    if (truth && ads::has_property(ads::properties_of(status.node()), name))
      return fmt::format("{}stringListIMember({}, TARGET.NodeProperties)", *truth ? "" : "!", literal(name));
    for (const protocol::Attribute& attribute : status.node().attributes()) {
      if (!text::equal_ignoring_case(attribute.name(), name)) continue;
      example = classad::evaluate(classad::parse(attribute.expression()), {});
      if (example->is_string() && matches(value, *example->as_string()))
        fitting.insert(*example->as_string());
    }
  }
  if (!example) return std::nullopt;
  if (example->is_string()) return is_one_of(name, fitting, value);
  if (example->is_bool() && truth) return fmt::format("(TARGET.{} ?: false) == {}", name, *truth);
  if (text::to_number<double>(value)) return fmt::format("TARGET.{} >= {}", name, value);
  throw Denial{fmt::format("attribute \"{}\" cannot be \"{}\"", name, text::printable(value))};
}

QueueChoice choose_queue(std::string_view list, const posix::Needs& needs, const protocol::PoolInfo& pool) {
  const protocol::Policy& policy = pool.policy();
  std::vector<QueueChoice> choices;
  for (const std::string_view entry : text::split(list, ",")) {
    const std::size_t at = entry.find('@');
    const std::string_view name = at == 0 ? "*" : entry.substr(0, at);
    const auto clause = host_clause(at == std::string_view::npos ? "*" : entry.substr(at + 1), pool);
    const std::vector<std::string> queues = find_queues(policy, name);
    const bool is_any = name == "*" || (name == default_queue && queues.empty());
    if (!clause || (queues.empty() && !is_any)) {
      throw Denial{
          fmt::format("Job was rejected because job requests unknown queue \"{}\"", text::printable(entry))};
    }
    if (is_any) choices.push_back({std::nullopt, *clause});
    for (const std::string& queue : queues) choices.push_back({queue, *clause});
  }
  if (choices.empty()) return {};

  const auto is_roomy = [&](const QueueChoice& choice) {
    const auto queue = std::ranges::find(policy.queues(), choice.queue.value_or(""), &protocol::Queue::name);
    return queue == policy.queues().end() || allows(*queue, needs);
  };
  const auto roomy = std::ranges::find_if(choices, is_roomy);
  const std::optional<std::string>& queue = (roomy == choices.end() ? choices.front() : *roomy).queue;
  std::set<std::string> clauses;
  for (const QueueChoice& choice : choices) {
    if (choice.queue == queue || policy.queues().empty()) clauses.insert(choice.clause);
  }
  return {queue, clauses.contains("true") ? "" : text::join(clauses, " || ")};
}

std::optional<bool> parse_bool(std::string_view text) {
  if (text == "1" || text::equal_ignoring_case(text, "true")) return true;
  if (text == "0" || text::equal_ignoring_case(text, "false")) return false;
  return std::nullopt;
}

}  // namespace roost::gridengine
