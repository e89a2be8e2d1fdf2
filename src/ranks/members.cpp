#include "ranks/members.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>

#include <arpa/inet.h>
#include <fmt/core.h>

#include "os/environment.h"
#include "os/exists.h"
#include "os/file.h"
#include "protocol/staging.h"
#include "ranks/places.h"
#include "ranks/surroundings.h"
#include "text/strings.h"

namespace roost::ranks {
namespace {

constexpr std::size_t most_nodes_named = 8;

std::string nodes_of(const Roster& roster) {
  std::vector<std::string> names;
  for (const Roster::Member& member : roster.members()) {
    if (std::ranges::count(names, member.node()) > 0) continue;
    if (names.size() == most_nodes_named) return text::join(names, ", ") + ", ...";
    names.push_back(member.node());
  }
  return text::join(names, ", ");
}

/// The address that this machine has on its way to the other. Connecting a datagram socket sends nothing.
std::optional<std::string> own_address_towards(const std::string& other) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(1)};
  auto* any = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const os::File socket{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  std::array<char, INET_ADDRSTRLEN> text{};
  if (::inet_pton(AF_INET, other.c_str(), &address.sin_addr) != 1 || ::connect(socket.fd(), any, size) != 0 ||
      ::getsockname(socket.fd(), any, &size) != 0)
    return std::nullopt;
  return ::inet_ntop(AF_INET, &address.sin_addr, text.data(), text.size());
}

/// Nothing if it has none that MPICH can use, which knows only IPv4.
std::optional<std::string> address_of_first(const Roster& roster, const Roster::Member& member) {
  const Roster::Member& first = roster.members(0);
  if (member.node() == first.node()) return "127.0.0.1";
  // One that reaches the controller by loopback shares its machine, and sees us as the controller does.
  const bool is_with_controller = member.address().starts_with("127.");
  const auto own = is_with_controller ? std::nullopt : own_address_towards(member.address());
  return own ? own : own_address_towards(first.address());
}

}  // namespace

Roster read_roster() {
  const std::string path = protocol::run_files_folder(os::variable(scratch_variable)) + '/' + roster_file;
  Roster roster;
  if (!os::exists(path) || !roster.ParseFromString(os::read_file(path)) || roster.members().empty())
    throw std::runtime_error{
        "this works only on the first node of a job that has several, as from `roost run --nodes`"};
  return roster;
}

const Roster::Member& member_called(const Roster& roster, const std::string& host) {
  const auto& members = roster.members();
  // The first's alias is its host name, which another node of that host may have as its own.
  for (const auto name : {&Roster::Member::node, &Roster::Member::alias, &Roster::Member::address}) {
    for (const Roster::Member& member : members) {
      if (!host.empty() && text::equal_ignoring_case((member.*name)(), host)) return member;
    }
  }
  for (const Roster::Member& member : members) {
    if (text::starts_with_ignoring_case(member.node(), host + '.')) return member;
  }
  if (host == "localhost") return roster.members(0);
  throw std::runtime_error{fmt::format("'{}' is not one of this job's nodes: {}", host, nodes_of(roster))};
}

void give_address_for_name(std::vector<std::string>& words, const Roster& roster,
                           const Roster::Member& member) {
  const auto flag = std::ranges::find(words, "--control-port");
  if (words.end() - flag < 2) return;
  std::string& place = flag[1];
  const auto address = address_of_first(roster, member);
  if (address && place.find(':') != std::string::npos) place.replace(0, place.rfind(':'), *address);
}

}  // namespace roost::ranks
