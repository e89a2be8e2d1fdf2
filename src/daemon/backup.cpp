#include "daemon/backup.h"

#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "config/configuration.h"
#include "config/families.h"
#include "config/setting_value.h"
#include "config/settings.h"
#include "model/time.h"
#include "os/exists.h"
#include "os/file.h"
#include "os/identity.h"
#include "os/tree.h"
#include "protocol/token.h"
#include "text/strings.h"

namespace roost::daemon {
namespace {

constexpr std::string_view backup_prefix = "backup-";

std::string read_if_there(const std::string& path) {
  return os::exists(path) ? os::read_file(path) : std::string{};
}

/// Each machine has its own word on who is trusted, but the controller's holds for the pool.
bool goes_with_the_controller(const config::Setting& setting) {
  return setting.scope == config::Setting::of_pool || setting.name == "ADMIN_GROUP" ||
         setting.name == "ALLOW_SYSTEM_ACCOUNTS";
}

std::string pool_settings_of(const Home& home) {
  config::Configuration configuration{home.config_file(), config::options_of_daemon({})};
  std::string lines;
  const auto add = [&](std::string_view name) {
    if (configuration.definition(name) == nullptr) return;
    std::string value = configuration.value(name).value_or("");
    std::ranges::replace(value, '\n', ' ');
    lines += fmt::format("{} = {}\n", name, value);
  };
  for (const config::Setting& setting : config::all_settings()) {
    if (!goes_with_the_controller(setting)) continue;
    if (setting.name.find('<') == std::string_view::npos) {
      add(setting.name);
    } else {
      for (const config::Member& member : config::members(setting.name, configuration)) add(member.name);
    }
  }
  return lines;
}

}  // namespace

Belongings Belongings::gather(const Home& home, protocol::Node node, std::string pin) {
  return {.node = std::move(node),
          .place = place_of(home),
          .taken_at = to_millis(current_time()),
          .authority = read_if_there(authority_file(home)),
          .pin = std::move(pin),
          .settings = read_if_there(home.config_file()),
          .pool_settings = pool_settings_of(home),
          .nodes = read_if_there(nodes_file(home))};
}

store::Enclosures Belongings::wrap() const {
  store::Enclosures enclosures{
      {"node", node.SerializeAsString()}, {"place", place}, {"taken_at", std::to_string(taken_at)},
      {"authority.pem", authority},       {"pin", pin},     {"roost.conf", settings},
      {"pool.conf", pool_settings},       {"nodes", nodes}};
  if (departure) enclosures["departure"] = departure->SerializeAsString();
  return enclosures;
}

Belongings Belongings::unwrap(store::Enclosures enclosures) {
  Belongings found{.place = enclosures["place"],
                   .taken_at = text::to_number<std::int64_t>(enclosures["taken_at"]).value_or(0),
                   .authority = enclosures["authority.pem"],
                   .pin = enclosures["pin"],
                   .settings = enclosures["roost.conf"],
                   .pool_settings = enclosures["pool.conf"],
                   .nodes = enclosures["nodes"]};
  if (!found.node.ParseFromString(enclosures["node"]) ||
      (enclosures.contains("departure") &&
       !found.departure.emplace().ParseFromString(enclosures["departure"])) ||
      (found.departure && !protocol::parse_token(found.departure->token())))
    throw std::runtime_error{"the backup is damaged"};
  return found;
}

std::string place_of(const Home& home) {
  return fmt::format("{} {} {}", text::trim(read_if_there("/etc/machine-id")), os::host_name(), home.path());
}

std::string authority_file(const Home& home) { return home.link() + "/authority.pem"; }

std::string nodes_file(const Home& home) {
  config::Configuration configuration{home.config_file(), config::options_of_daemon({})};
  const config::SettingValue value{configuration, "NODES_FILE"};
  return value.text().empty() ? "" : value.path();
}

std::string backup_file(const Home& home, std::uint64_t caller) {
  return fmt::format("{}/{}{}", home.state(), backup_prefix, caller);
}

void remove_backup_files(const Home& home) {
  for (const std::string& name : os::list_folder(home.state())) {
    if (name.starts_with(backup_prefix)) ::unlink(fmt::format("{}/{}", home.state(), name).c_str());
  }
}

}  // namespace roost::daemon
