// join and leave.
#include <unistd.h>

#include <thread>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/node_table.h"
#include "cli/wording.h"
#include "client/nodes.h"
#include "client/own_node.h"
#include "client/pool.h"
#include "config/address.h"
#include "model/version.h"
#include "protocol/token.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto patience = 30s;

protocol::Join order_from(const Arguments& arguments) {
  const auto& words = arguments.operands();
  if (words.empty() || words.size() > 2)
    throw arguments.misuse("paste the last line that `roost invite` prints on the controller");
  protocol::Join order;
  try {
    order.set_address(config::parse_address(words[0]).text());
  } catch (const std::invalid_argument& error) {
    // A secret has no place in a message.
    if (protocol::parse_token(words[0]))
      throw arguments.misuse("the controller's address comes before the token");
    throw arguments.misuse(
        fmt::format("{} is not a controller's HOST:PORT: {}", quote(words[0]), error.what()));
  }
  if (words.size() == 1) return order;
  const std::string_view token = text::trim(words[1]);
  if (!protocol::parse_token(token)) {
    throw std::runtime_error{
        fmt::format("that is not an invitation's token, which has {} hexadecimal digits. Paste the whole of "
                    "the last line that `roost invite` prints.",
                    4 * protocol::Token::part_size)};
  }
  order.set_token(std::string{token});
  return order;
}

/// A personal pool shows nothing to the root who has lent it a machine.
std::optional<protocol::PoolInfo> pool_if_shown(client::Pool& pool) try {
  return pool.describe();
} catch (const std::runtime_error&) {
  return std::nullopt;
}

/// The daemon starts anew as an agent, and then makes contact. A submit host also waits to find itself
/// listed.
client::NodeStatus await_contact(const Home& home, const protocol::Member& member) {
  const auto give_up = client::Pool::Clock::now() + patience;
  for (auto pause = 10ms;; pause = std::min(2 * pause, 250ms)) {
    client::Pool pool{home};
    const auto own = client::describe_own_node(pool);
    if (own && own->nodes(0).standing().is_connected()) {
      const auto whole = member.may_submit() ? pool_if_shown(pool) : std::nullopt;
      if (!whole) return own->nodes(0);
      const client::NodeStatus* listed = client::find_node(*whole, member.name());
      if (listed != nullptr && listed->standing().is_connected()) return *listed;
    }
    if (client::Pool::Clock::now() > give_up) {
      throw std::runtime_error{
          fmt::format("{} is a member, but has made no contact{}{}\n"
                      "It keeps trying. `roost doctor` says how it stands.",
                      member.name(), own && !own->trouble().empty() ? ": " : "", own ? own->trouble() : "")};
    }
    std::this_thread::sleep_for(pause);
  }
}

/// "8 CPUs, 62.7G of memory and 2 GPUs (NVIDIA A100)"
std::string offer_of(const protocol::Node& node) {
  const auto count = [&](const char* name) {
    return static_cast<std::size_t>(ads::amount_of(node.resources(), name));
  };
  std::vector<std::string> models;
  for (const protocol::Card& card : node.cards()) {
    if (!card.model().empty() && std::ranges::count(models, card.model()) == 0)
      models.push_back(card.model());
  }
  return fmt::format("{}, {} of memory and {}{}", text::counted(count("Cpus"), "CPU"),
                     format_amount("Memory", ads::amount_of(node.resources(), "Memory")),
                     count("GPUs") == 0 ? "no GPU" : text::counted(count("GPUs"), "GPU"),
                     models.empty() ? "" : fmt::format(" ({})", text::join(models, ", ")));
}

int join(const Arguments& arguments) {
  protocol::Request request;
  const protocol::Join& order = *request.mutable_join() = order_from(arguments);
  const Home home = Home::locate();
  const protocol::Member member = client::Pool{home}.call(request).member();
  const client::NodeStatus node = await_contact(home, member);

  term::Output out{STDOUT_FILENO};
  if (arguments.has("json")) {
    out.line(node_json(node, version()).text());
  } else {
    out.line(text::printable(fmt::format("{} has joined the pool at {}, with {}.", member.name(),
                                         order.address(), offer_of(node.node()))));
    out.line(member.may_submit() ? "People can submit and query from here."
                                 : "It runs jobs, but nobody can submit or query from here.");
  }
  out.flush();
  if (client::is_skewed(node)) note(fmt::format("its clock is {}", client::skew_phrase(node)));
  if (!node.node().trouble().empty()) note("it starts no job for now: " + node.node().trouble());
  return 0;
}

int leave(const Arguments& arguments) {
  protocol::Request request;
  request.set_leave(true);
  const protocol::Member member = client::Pool{}.call(request).member();
  if (arguments.has("json")) {
    fmt::print("{}\n", Json::object(
                           {{"name", member.name()}, {"is_still_listed", Json::boolean(member.is_awaited())}})
                           .text());
    return 0;
  }
  fmt::print("{} has left, and is a pool of its own again.\n", text::printable(member.name()));
  if (member.is_awaited()) {
    fmt::print("The controller was out of reach, and still lists it. Run there: roost nodes remove {}\n",
               text::printable_shell_word(member.name()));
  }
  return 0;
}

constexpr Flag flags[] = {json_flag};

constexpr Example join_examples[] = {
    {"$(ssh head roost invite | tail -n 1)", "Join the pool of the machine head"},
    {"roost join newhead:9620", "Follow a controller that has moved"},
};
constexpr Example leave_examples[] = {
    {"roost drain --wait && roost leave", "Leave once the jobs here have finished"}};

}  // namespace

constexpr Command join_command{
    .name = "join",
    .elsewhere = "enrol enroll connect register agent",
    .summary = "Make this machine a node of another's pool",
    .operands = "ADDRESS [TOKEN]",
    .description =
        "`roost invite` on the controller prints the whole command. It returns once the node is in the pool, "
        "and lasts through reboots. The node has the machine's host name, unless the setting NODE_NAME gives "
        "another.\n"
        "Without a token, a node follows its own controller to a new address, and its jobs carry on. In the "
        "system pool this is for administrators.",
    .flags = flags,
    .examples = join_examples,
    .run = join,
};

constexpr Command leave_command{
    .name = "leave",
    .elsewhere = "unjoin disconnect",
    .summary = "Take this machine out of the pool that it joined",
    .description =
        "It is refused while jobs run here. The machine is then a pool of its own again, and needs a new "
        "invitation to come back. In the system pool this is for administrators.",
    .flags = flags,
    .examples = leave_examples,
    .run = leave,
};

}  // namespace roost::cli
