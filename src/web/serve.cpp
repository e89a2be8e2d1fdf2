#include "web/serve.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include <fmt/core.h>

#include "cli/wording.h"
#include "client/network.h"
#include "os/identity.h"
#include "os/spawn.h"
#include "text/strings.h"
#include "web/listener.h"
#include "web/site.h"

namespace roost::web {
namespace {

constexpr std::uint16_t usual_port = 8642;
/// Each user of a machine needs a server of their own, since a token reaches only its starter's jobs.
constexpr int spare_ports = 99;

struct Wanted {
  config::Address address{"127.0.0.1", usual_port};
  bool names_port = false;
};

Wanted wanted_address(const cli::Arguments& arguments) {
  Wanted wanted{.names_port = arguments.has("port")};
  config::Address& address = wanted.address;
  if (const auto typed = arguments.value("listen")) {
    const bool is_bare_ipv6 = !typed->starts_with('[') && std::ranges::count(*typed, ':') > 1;
    const std::string authority = is_bare_ipv6 ? fmt::format("[{}]", *typed) : std::string{*typed};
    address.host = host_of(authority);
    if (address.host.empty())
      throw cli::bad_value("listen", *typed, "an address such as 0.0.0.0, or a host's name");
    if (address.host.size() < authority.size()) {
      if (arguments.has("port")) throw arguments.misuse("give the port either with --port or in --listen");
      address.port = config::parse_address(authority).port;
      wanted.names_port = true;
    }
  }
  if (const auto typed = arguments.value("port")) {
    const auto port = text::to_number<std::uint16_t>(*typed);
    if (!port) throw cli::bad_value("port", *typed, "a number from 0 to 65535");
    address.port = *port;
  }
  return wanted;
}

std::vector<std::string> proxies_of(const cli::Arguments& arguments) {
  std::vector<std::string> proxies;
  for (const auto& [flag, value] : arguments.uses()) {
    if (flag != "allow-host") continue;
    if (host_of(value).empty())
      throw cli::bad_value(flag, value, "a name such as roost.example.org or roost.example.org:8443");
    proxies.emplace_back(value);
  }
  return proxies;
}

/// As any command does. A pool that is only away will be shown when it is back.
void start_pool(const Home& home) try {
  client::Pool{home}.describe_node();
} catch (const client::PoolStopped& error) {
  fmt::print(stderr, "roost: {}\n", error.what());
}

void announce(const cli::Arguments& arguments, const config::Address& shown, bool is_exposed,
              const std::string& token) {
  const std::string url = fmt::format("http://{}/?token={}", shown.text(), token);
  const Json facts = Json::object({{"url", url}, {"port", shown.port}, {"token", token}});
  os::write_all(STDOUT_FILENO, (arguments.has("json") ? facts.text() : url) + '\n', "standard output");
  cli::hint("The token in it lets anyone read and change your jobs. To share the view, leave it off.");
  if (!is_exposed) {
    cli::hint(fmt::format("From your own computer, first run: ssh -N -L {}:{} {}", shown.port, shown.text(),
                          os::host_name()));
  } else {
    cli::note("whoever can reach this port sees the queue, and nothing is encrypted, not even the token.");
  }
  cli::hint("Ctrl-C stops it.");
}

}  // namespace

int serve(const cli::Arguments& arguments) {
  os::fill_standard_descriptors();
  const auto [wanted, names_port] = wanted_address(arguments);
  std::vector<std::string> proxies = proxies_of(arguments);
  os::File listener = listen_on(wanted, names_port ? 0 : spare_ports);
  const Home home = Home::locate();
  start_pool(home);

  config::Address shown = local_address(listener.fd());
  if (!names_port && shown.port != usual_port)
    cli::note(fmt::format("port {} is in use, so this one has {}.", usual_port, shown.port));
  std::vector<std::string> own_names{wanted.host};
  const bool is_exposed = !is_loopback_host(shown.host);
  if (is_exposed) {
    shown.host = shown.is_wildcard() ? client::own_host_for_others() : wanted.host;
    own_names.insert(own_names.end(), {shown.host, os::host_name()});
  }

  std::signal(SIGPIPE, SIG_IGN);
  Loop loop;
  const Guard guard{std::move(own_names), std::move(proxies)};
  Site site{loop, home, guard};
  const Server server{loop, std::move(listener), std::bind_front(&Site::handle, &site)};
  // The crews' threads cannot be waited for, so nothing that they use may be destroyed.
  loop.on_signals({SIGINT, SIGTERM}, [](int) { std::_Exit(0); });
  try {
    announce(arguments, shown, is_exposed, guard.token());
    loop.run();
  } catch (const std::exception& error) {
    cli::note(error.what());
  }
  std::_Exit(1);
}

}  // namespace roost::web
