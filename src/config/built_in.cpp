#include "config/built_in.h"

#include <ifaddrs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include <arpa/inet.h>
#include <net/if.h>

#include "macro/expand.h"
#include "model/version.h"
#include "os/error.h"
#include "os/file.h"
#include "os/identity.h"
#include "text/strings.h"

namespace roost::config {
namespace {

utsname kernel() {
  utsname names{};
  os::check(::uname(&names), "uname");
  return names;
}

std::string architecture() {
  const std::string machine = kernel().machine;
  return machine == "x86_64" ? "X86_64" : machine;
}

std::string distribution(std::string_view key) {
  const std::string path = "/etc/os-release";
  const std::string lines = ::access(path.c_str(), R_OK) == 0 ? os::read_file(path) : "";
  for (const std::string_view line : text::split(lines, "\n")) {
    if (line.starts_with(key)) return text::replace_all(line.substr(key.size()), "\"", "");
  }
  return {};
}

std::string distribution_name() {
  const std::string name = distribution("NAME=");
  return name.starts_with("Red Hat") ? "RedHat" : name.substr(0, name.find(' '));
}

/// Without the code name: "Debian GNU/Linux 12".
std::string distribution_long_name() {
  const std::string name = distribution("PRETTY_NAME=");
  return name.substr(0, name.find(" ("));
}

/// 2204 for 22.04.
int distribution_version() {
  const std::string version = distribution("VERSION_ID=");
  const std::vector<std::string_view> parts = text::split(version, ".");
  const auto part = [&](std::size_t i) {
    return i < parts.size() ? text::to_number<short>(parts[i]).value_or(0) : 0;
  };
  return part(0) * 100 + part(1);
}

std::string ip_address() {
  ifaddrs* interfaces = nullptr;
  os::check(::getifaddrs(&interfaces), "list the network interfaces");
  char address[INET_ADDRSTRLEN] = "127.0.0.1";
  for (const ifaddrs* each = interfaces; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != AF_INET) continue;
    if ((each->ifa_flags & IFF_LOOPBACK) != 0) continue;
    ::inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(each->ifa_addr)->sin_addr, address,
                sizeof address);
    break;
  }
  ::freeifaddrs(interfaces);
  return address;
}

const Detected& machine(Circumstances& given) {
  if (!given.detected) given.detected = detect_from_sysfs();
  return *given.detected;
}

/// The name before the subsystem among the prefixes, or else the subsystem.
std::string local_name(const Circumstances& given) {
  return given.prefixes[given.prefixes.size() - std::min<std::size_t>(given.prefixes.size(), 2)];
}

constexpr std::pair<std::string_view, std::string_view> constants[] = {
    {"COLLECTOR_HOST", "$(CONDOR_HOST)"},
    {"CONDOR_VERSION", condor_version},
    {"DAEMON_LIST", "MASTER"},
    {"DETECTED_CPUS_LIMIT", "$(DETECTED_CPUS)"},
    {"FILESYSTEM_DOMAIN", "$(FULL_HOSTNAME)"},
    {"HOUR", "3600"},
    {"IPV4_ADDRESS", "$(IP_ADDRESS)"},
    {"IP_ADDRESS_IS_IPV6", "false"},
    {"IsWindows", "false"},
    {"MINUTE", "60"},
    {"OPSYS", "LINUX"},
    {"OPSYSANDVER", "$(OPSYSNAME)$(OPSYSMAJORVER)"},
    {"OPSYSLEGACY", "LINUX"},
    {"OPSYSSHORTNAME", "$(OPSYSNAME)"},
    {"UID_DOMAIN", "$(FULL_HOSTNAME)"},
};

struct Probe {
  std::string_view name;
  std::string (*ask)(Circumstances&);
};

constexpr Probe probes[] = {
    {"ARCH", [](auto&) { return architecture(); }},
    {"CONFIG_ROOT", [](auto& given) { return std::string{given.root}; }},
    // HTCondor's name for the hardware threads.
    {"DETECTED_CORES", [](auto& given) { return std::to_string(machine(given).threads); }},
    {"DETECTED_MEMORY", [](auto& given) { return std::to_string(machine(given).memory_mib); }},
    {"DETECTED_PHYSICAL_CPUS", [](auto& given) { return std::to_string(machine(given).cores); }},
    {"FULL_HOSTNAME", [](auto&) { return os::host_name(); }},
    {"HOSTNAME", [](auto&) { return os::host_name().substr(0, os::host_name().find('.')); }},
    {"IP_ADDRESS", [](auto&) { return ip_address(); }},
    {"LOCALNAME", [](auto& given) { return local_name(given); }},
    {"OPSYSLONGNAME", [](auto&) { return distribution_long_name(); }},
    {"OPSYSMAJORVER", [](auto&) { return std::to_string(distribution_version() / 100); }},
    {"OPSYSNAME", [](auto&) { return distribution_name(); }},
    {"OPSYSVER", [](auto&) { return std::to_string(distribution_version()); }},
    {"PID", [](auto&) { return std::to_string(::getpid()); }},
    {"PPID", [](auto&) { return std::to_string(::getppid()); }},
    {"REAL_GID", [](auto&) { return std::to_string(::getgid()); }},
    {"REAL_UID", [](auto&) { return std::to_string(::getuid()); }},
    {"SUBSYSTEM", [](auto& given) { return given.prefixes.back(); }},
    {"UNAME_ARCH", [](auto&) { return std::string{kernel().machine}; }},
    {"UNAME_OPSYS", [](auto&) { return std::string{kernel().sysname}; }},
    {"USERNAME", [](auto&) { return os::current_account().name; }},
    {"UTSNAME_MACHINE", [](auto&) { return std::string{kernel().machine}; }},
    {"UTSNAME_NODENAME", [](auto&) { return std::string{kernel().nodename}; }},
    {"UTSNAME_RELEASE", [](auto&) { return std::string{kernel().release}; }},
    {"UTSNAME_SYSNAME", [](auto&) { return std::string{kernel().sysname}; }},
    {"UTSNAME_VERSION", [](auto&) { return std::string{kernel().version}; }},
};

const Probe* find_probe(std::string_view name) {
  const auto named = [&](const Probe& probe) { return text::equal_ignoring_case(probe.name, name); };
  const Probe* found = std::ranges::find_if(probes, named);
  return found == std::end(probes) ? nullptr : found;
}

}  // namespace

std::optional<std::string> built_in_text(std::string_view name, Circumstances& circumstances) {
  for (const auto& [known, text] : constants) {
    if (text::equal_ignoring_case(known, name)) return std::string{text};
  }
  const Probe* probe = find_probe(name);
  return probe != nullptr ? std::optional{macro::escape(probe->ask(circumstances))} : std::nullopt;
}

std::vector<std::string_view> built_in_names() {
  std::vector<std::string_view> names = {"DETECTED_CPUS"};
  for (const auto& [name, text] : constants) names.push_back(name);
  for (const Probe& probe : probes) names.push_back(probe.name);
  std::ranges::sort(names, text::LessIgnoringCase{});
  return names;
}

bool is_detected(std::string_view name) {
  return find_probe(name) != nullptr || text::equal_ignoring_case(name, "DETECTED_CPUS");
}

}  // namespace roost::config
