#include "agent/node.h"

#include <sys/utsname.h>

#include <cstdlib>
#include <filesystem>
#include <map>

#include <fmt/core.h>

#include "classad/expr.h"
#include "hardware/hardware.h"
#include "layout/layout.h"
#include "os/error.h"
#include "os/file.h"
#include "os/identity.h"
#include "text/strings.h"

namespace roost::agent {
namespace {

std::string architecture() {
  utsname system{};
  os::check(::uname(&system), "uname");
  const std::string_view name = system.machine;
  return name == "x86_64" ? "X86_64" : std::string{name};  // HTCondor leaves the others in lower case.
}

std::map<std::string, std::string> read_os_release() {
  std::map<std::string, std::string> fields;
  if (!std::filesystem::exists("/etc/os-release")) return fields;
  const std::string file = os::read_file("/etc/os-release");
  for (const std::string_view line : text::split(file, "\n")) {
    const std::vector<std::string_view> parts = text::split(line, "=\"");
    if (parts.size() == 2) fields.emplace(parts[0], parts[1]);
  }
  return fields;
}

void add_detected_attributes(protocol::Node& node, const config::Detected& detected) {
  const auto add = [&](const char* name, const classad::Value& value) {
    protocol::Attribute& attribute = *node.add_attributes();
    attribute.set_name(name);
    attribute.set_expression(classad::unparse(value));
  };
  auto release = read_os_release();
  const std::string name = release["NAME"].substr(0, release["NAME"].find(' '));
  const std::vector<std::string_view> version = text::split(release["VERSION_ID"], ".");
  const auto part = [&](std::size_t at) {
    return at < version.size() ? text::to_number<int>(version[at]).value_or(0) : 0;
  };
  add("OpSysName", name);
  add("OpSysShortName", name);
  add("OpSysLongName", release["PRETTY_NAME"]);
  add("OpSysLegacy", "LINUX");
  add("OpSysMajorVer", part(0));
  add("OpSysVer", part(0) * 100 + part(1));
  add("OpSysAndVer", fmt::format("{}{}", name, part(0)));
  add("DetectedCpus", detected.cores);
  add("DetectedMemory", detected.memory_mib);
}

std::string make_scratch_root(const config::Settings& settings, const Home& home) {
  if (settings.execute.empty()) return home.local();
  // Several pools may be given one folder, and they number their runs alike.
  const std::size_t pool = std::hash<std::string>{}(os::host_name() + home.path());
  std::string root = fmt::format("{}/roost-{:08x}", settings.execute, static_cast<std::uint32_t>(pool));
  Home::make_private_folder(root);
  return root;
}

}  // namespace

config::Detected detect() {
  const hardware::Processors processors = hardware::detect_processors();
  return {processors.cores, processors.threads, hardware::detect_memory_mib(), hardware::detect_gpus()};
}

protocol::Node describe_node(config::Settings settings, const config::Detected& detected, const Home& home,
                             Time now) {
  const std::string scratch_root = make_scratch_root(settings, home);
  if (!settings.disk_kib) settings.disk_kib = hardware::free_disk_kib(scratch_root);
  protocol::Node node = layout::node_of(settings, os::host_name());
  node.set_arch(architecture());
  node.set_scratch_root(scratch_root);
  node.set_up_since(to_millis(now));
  node.set_load_average(load_average());
  // The administrator's come last, and so win.
  const auto declared = std::move(*node.mutable_attributes());
  node.clear_attributes();
  add_detected_attributes(node, detected);
  node.mutable_attributes()->MergeFrom(declared);
  return node;
}

double load_average() {
  double last_minute = 0;
  ::getloadavg(&last_minute, 1);
  return last_minute;
}

}  // namespace roost::agent
