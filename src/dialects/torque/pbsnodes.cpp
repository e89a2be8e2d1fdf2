#include <algorithm>
#include <cstdio>
#include <map>

#include <fmt/core.h>

#include "ads/node_list.h"
#include "dialects/torque/commands.h"
#include "dialects/torque/flags.h"
#include "dialects/torque/node_report.h"
#include "model/hosts.h"
#include "term/xml.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

using Nodes = std::vector<const NodeReport*>;

constexpr Usage usage{"pbsnodes", "aA:cdlm:nN:opqrs:x", R"(List the nodes, or take some out of service.

Usage: pbsnodes [-a | -x] [-q] [<node> | :<property>]...
       pbsnodes -l [-n] [-q] [<state>] [<node> | :<property>]...
       pbsnodes [-o | -c | -r] [-N <note> | -A <note>] [-q] <node> | :<property>...

Options:
  -a           List every attribute; this is the default
  -x           The same in XML
  -l           List names and states: of the nodes that are down or offline, or else in this state, which may
               also be all, up or active
  -n           With -l, show notes too
  -o           Mark as offline, which is `roost drain`: running jobs carry on, and no others start
  -c           Clear offline, which is `roost resume`
  -r           The same as -c
  -N <note>    Set the note; an empty one, or n, removes it
  -A <note>    Add to the note
  -q           Print no error messages
  -s <server>  Any name means this pool
  --version    Print the version
)"};

/// What may follow -l, and the states that it stands for. Roost's nodes never have some of Torque's.
struct Filter {
  std::string_view word, any_of;
  bool is_inverted = false;

  bool admits(const NodeReport& node) const {
    const auto is_in = [&](std::string_view state) { return node.state.find(state) != std::string::npos; };
    return std::ranges::any_of(text::split(any_of), is_in) != is_inverted;
  }
};
constexpr Filter out_of_service{"", "down offline"};
constexpr Filter filters[] = {{"all", "", true},
                              {"up", "down offline", true},
                              {"active", "busy job-exclusive"},
                              {"free", "free"},
                              {"offline", "offline"},
                              {"down", "down"},
                              {"busy", "busy"},
                              {"job-exclusive", "job-exclusive"},
                              {"job-sharing", ""},
                              {"reserve", ""},
                              {"time-shared", ""},
                              {"state-unknown", ""},
                              {"unknown", ""}};

/// Takes it off the operands, if they begin with one.
const Filter& take_filter(std::span<const std::string>& operands) {
  for (const Filter& filter : filters) {
    if (operands.empty() || !text::equal_ignoring_case(operands.front(), filter.word)) continue;
    operands = operands.subspan(1);
    return filter;
  }
  return out_of_service;
}

Nodes nodes_meant(const std::vector<NodeReport>& all, std::string_view operand) {
  const bool is_exact = std::ranges::count(all, operand, &NodeReport::name) > 0;
  const auto is_meant = [&](const NodeReport& node) {
    if (is_exact) return node.name == operand;
    if (operand.empty() || operand == ":ALL") return node.is_for_jobs;
    return operand.starts_with(':') ? ads::has_property(node.properties, operand.substr(1))
                                    : is_same_host(node.name, operand);
  };
  Nodes meant;
  for (const NodeReport& node : all) {
    if (is_meant(node)) meant.push_back(&node);
  }
  if (!meant.empty()) return meant;
  if (operand.empty()) throw std::runtime_error{"Server has no node list MSG=no machine has CPUs for jobs"};
  throw std::runtime_error{fmt::format("Unknown node MSG=cannot locate specified node {}", operand)};
}

Nodes nodes_meant(const std::vector<NodeReport>& all, std::span<const std::string> operands) {
  if (operands.empty()) return nodes_meant(all, "");
  Nodes meant;
  for (const std::string& operand : operands) {
    if (operand.empty()) throw UsageError{"a node's name is empty"};
    std::ranges::copy(nodes_meant(all, operand), std::back_inserter(meant));
  }
  return meant;
}

void print_attributes(const Nodes& nodes) {
  for (const NodeReport* node : nodes) {
    fmt::print("{}\n", node->name);
    for (const Attribute& attribute : node->attributes)
      fmt::print("     {} = {}\n", attribute.name, text::printable(attribute.value));
    fmt::print("\n");
  }
}

void print_xml(const Nodes& nodes) {
  fmt::print("<Data>");
  for (const NodeReport* node : nodes)
    fmt::print("<Node><name>{}</name>{}</Node>", term::xml_text(node->name), xml_elements(node->attributes));
  fmt::print("</Data>\n");
}

/// Torque cuts a name to its column, which makes it useless as an operand.
void print_states(const Nodes& nodes, const Filter& filter, bool with_notes) {
  for (const NodeReport* node : nodes) {
    if (!filter.admits(*node)) continue;
    if (with_notes && !node->note.empty()) {
      fmt::print("{:<20} {:<26} {}\n", node->name, node->state, text::printable(node->note));
    } else {
      fmt::print("{:<20} {}\n", node->name, node->state);
    }
  }
}

void set_notes(client::Pool& pool, const Nodes& nodes, const Flag& flag) {
  const std::string given = flag.value == "n" ? "" : flag.value;
  std::map<std::string, protocol::Request> by_note;
  for (const NodeReport* node : nodes)
    by_note[flag.letter == 'A' ? node->note + given : given].mutable_set_drain()->add_nodes(node->name);
  for (auto& [note, request] : by_note) {
    request.mutable_set_drain()->set_note(note);
    pool.call(request);
  }
}

void set_offline(client::Pool& pool, const Nodes& nodes, bool is_offline) {
  protocol::Request request;
  request.mutable_set_drain()->set_drains(is_offline);
  for (const NodeReport* node : nodes) {
    // A second drain would lose the reason of the first.
    if (!is_offline || node->state.find("offline") == std::string::npos)
      request.mutable_set_drain()->add_nodes(node->name);
  }
  if (!request.set_drain().nodes().empty()) pool.call(request);
}

/// Null if none of these was given.
const Flag* last_of(const Flags& flags, std::string_view letters) {
  const auto flag = std::find_if(flags.given.rbegin(), flags.given.rend(), [&](const Flag& each) {
    return letters.find(each.letter) != std::string_view::npos;
  });
  return flag == flags.given.rend() ? nullptr : &*flag;
}

void refuse_unsupported(const Flags& flags) {
  if (flags.find('d')) throw std::runtime_error{"-d is not supported: run `roost doctor` on the node"};
  if (flags.find('p')) throw std::runtime_error{"-p is not supported: use `roost nodes remove`"};
  if (flags.find('m')) throw std::runtime_error{"-m is not supported: roost does not manage power"};
}

void carry_out(const Flags& flags) {
  refuse_unsupported(flags);
  const Flag *note = last_of(flags, "NA"), *mark = last_of(flags, "ocr"), *view = last_of(flags, "alx");
  const bool lists_states = view != nullptr && view->letter == 'l';
  if (flags.find('n') && !lists_states) throw UsageError{"-n requires -l"};
  std::vector<std::string> words = flags.operands;
  std::span<const std::string> operands = words;
  const Filter& filter = lists_states ? take_filter(operands) : out_of_service;
  const Flag* change = mark != nullptr ? mark : note;
  if (change != nullptr && operands.empty())
    throw UsageError{fmt::format("-{} needs a node or a :property", change->letter)};

  client::Pool pool;
  for (std::string& word : words) {
    if (word == "localhost") word = pool.describe().host();  // As in the nodes file.
  }
  std::vector<NodeReport> all = report_nodes(pool);
  if (note != nullptr) set_notes(pool, nodes_meant(all, operands), *note);
  if (mark != nullptr) set_offline(pool, nodes_meant(all, operands), mark->letter == 'o');
  if (change != nullptr && view == nullptr) return;
  if (change != nullptr) all = report_nodes(pool);

  const Nodes nodes = nodes_meant(all, operands);
  if (lists_states) return print_states(nodes, filter, flags.find('n').has_value());
  flags.find('x') ? print_xml(nodes) : print_attributes(nodes);
}

int run(const Flags& flags) try {
  carry_out(flags);
  return 0;
} catch (const std::runtime_error&) {
  if (!flags.find('q')) throw;
  return 1;
}

}  // namespace

int pbsnodes(std::span<const std::string_view> arguments) { return run_command(usage, arguments, run); }

}  // namespace roost::torque
