#include <unistd.h>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/listen_setting.h"
#include "cli/wording.h"
#include "client/network.h"
#include "client/pool.h"
#include "os/error.h"
#include "os/random.h"
#include "protocol/token.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using namespace std::chrono_literals;

protocol::Invite order_from(const Arguments& arguments) {
  protocol::Invite order;
  order.set_secret(os::random_bytes(protocol::Token::part_size));
  order.set_lifetime_ms(Duration{arguments.duration("expires").value_or(24h)}.count());
  order.set_nodes(static_cast<std::uint32_t>(arguments.number("nodes", 1).value_or(1)));
  order.set_may_submit(!arguments.has("no-submit"));
  return order;
}

void print_terms(term::Output& out, const protocol::Invite& order, const protocol::Invited& invited,
                 bool is_shared) {
  const bool is_one = order.nodes() == 1;
  const std::string_view them = is_one ? "it" : "them";
  print_wrapped(out, fmt::format("This invitation is good for {}, until {} ({}). {} from {}.",
                                 text::counted(order.nodes(), "node"), format_time(invited.expires_at()),
                                 text::format_duration(std::chrono::seconds{order.lifetime_ms() / 1000}),
                                 order.may_submit() ? "People can submit" : "Nobody can submit", them));
  print_wrapped(
      out, fmt::format("Keep it secret, and run this on {}, {}:", is_one ? "the new node" : "each new node",
                       is_shared ? "as root" : "under your own account"));
}

int invite(const Arguments& arguments) {
  protocol::Request request;
  const protocol::Invite& order = *request.mutable_invite() = order_from(arguments);
  client::Pool pool;
  const std::string listens_at = make_controller_listen(pool, arguments.value("listen"));
  const protocol::Invited invited = pool.call(request).invited();
  const std::string command = fmt::format("roost join {} {}", text::printable_shell_word(invited.address()),
                                          text::printable_shell_word(invited.token()));
  if (!listens_at.empty() && client::is_loopback(config::parse_address(listens_at))) {
    note(
        fmt::format("{} is a loopback address, so only this machine can use the invitation. For others, "
                    "give LISTEN an address that they can reach.",
                    listens_at));
  }

  term::Output out{STDOUT_FILENO};
  if (arguments.has("json")) {
    out.line(Json::object({{"command", command},
                           {"address", invited.address()},
                           {"token", invited.token()},
                           {"nodes", order.nodes()},
                           {"may_submit", Json::boolean(order.may_submit())},
                           {"expires_at", Json::time(invited.expires_at())}})
                 .text());
  } else {
    print_terms(out, order, invited, pool.home().is_shared());
    out.line();
    out.line(command);
  }
  out.flush();
  return 0;
}

constexpr Flag flags[] = {
    {"nodes", "N", "How many nodes may join with it; 1 unless given", 'n', "count uses"},
    {"expires", "TIME", "How long it lasts; 24h unless given", 0, "ttl lifetime valid time"},
    {"no-submit", "", "The nodes run jobs, but nobody can submit or query from them", 0,
     "submit execute-only worker"},
    {"listen", "HOST:PORT", "If LISTEN is not set, add it to roost.conf without asking", 0,
     "yes address port"},
    json_flag,
};

constexpr Example examples[] = {
    {"roost invite", "Add a machine"},
    {"join=$(roost invite --nodes 32 | tail -n 1); for n in node{01..32}; do ssh root@$n \"$join\"; done",
     "Add 32"},
};

}  // namespace

constexpr Command invite_command{
    .name = "invite",
    .elsewhere = "token add-node",
    .summary = "Print the command that joins another machine to this pool",
    .description =
        "The last line is the whole `roost join` command. It holds a secret, and the fingerprint by which "
        "the node knows this controller.\n"
        "Nodes reach the controller at the address of the setting LISTEN. In the system pool the first "
        "invitation offers to set that, and this command is for administrators.\n"
        "The pool believes a submit host about who its users are. For a machine on which others are root, "
        "use --no-submit.",
    .flags = flags,
    .examples = examples,
    .run = invite,
};

}  // namespace roost::cli
