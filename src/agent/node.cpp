#include "agent/node.h"

#include <sys/utsname.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "classad/expr.h"
#include "hardware/hardware.h"
#include "os/error.h"
#include "os/file.h"
#include "os/identity.h"
#include "text/strings.h"

namespace roost::agent {
namespace {

void add_resource(protocol::Node& node, const config::Resource& declared) {
  protocol::Resource& resource = *node.add_resources();
  resource.set_name(declared.name);
  resource.set_amount(declared.count);
  resource.mutable_ids()->Add(declared.ids.begin(), declared.ids.end());
}

void add_attribute(protocol::Node& node, const std::string& name, const std::string& expression) {
  protocol::Attribute& attribute = *node.add_attributes();
  attribute.set_name(name);
  attribute.set_expression(expression);
}

bool is_gpus(const config::Resource& resource) { return text::equal_ignoring_case(resource.name, "GPUs"); }

/// Cards always have names, since each job must be told which are its own.
config::Resource gpus(const config::Settings& settings) {
  const auto declared = std::ranges::find_if(settings.resources, is_gpus);
  std::vector<std::string> ids =
      declared == settings.resources.end() ? hardware::detect_gpus() : declared->ids;
  if (declared != settings.resources.end()) {
    for (auto ordinal = std::ssize(ids); ordinal < declared->count; ++ordinal)
      ids.push_back(std::to_string(ordinal));
  }
  return {"GPUs", std::ssize(ids), ids};
}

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
    add_attribute(node, name, classad::unparse(value));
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
  return {processors.cores, processors.threads, hardware::detect_memory_mib()};
}

protocol::Node describe_node(const config::Settings& settings, const config::Detected& detected,
                             const Home& home, Time now) {
  protocol::Node node;
  node.set_name(os::host_name());
  node.set_arch(architecture());
  node.set_scratch_root(make_scratch_root(settings, home));
  node.set_up_since(to_millis(now));
  node.set_load_average(load_average());
  node.set_vacate_ms(Duration{settings.vacate_time}.count());

  add_resource(node, {"Cpus", settings.cpus});
  add_resource(node, {"Memory", settings.memory_mib});
  add_resource(node, {"Disk", settings.disk_kib.value_or(hardware::free_disk_kib(node.scratch_root()))});
  add_resource(node, gpus(settings));
  for (const config::Resource& resource : settings.resources) {
    if (!is_gpus(resource)) add_resource(node, resource);
  }

  *node.add_slots() = ads::whole_slot(node);
  add_detected_attributes(node, detected);
  const auto add_setting = [&](const std::string& name, const std::string& expression) {
    add_attribute(node, name, classad::unparse(classad::parse(expression, classad::Syntax::old)));
  };
  for (const auto& [name, expression] : settings.machine_attributes) add_setting(name, expression);
  if (!settings.start.empty()) add_setting("Start", settings.start);
  return node;
}

double load_average() {
  double last_minute = 0;
  ::getloadavg(&last_minute, 1);
  return last_minute;
}

}  // namespace roost::agent
