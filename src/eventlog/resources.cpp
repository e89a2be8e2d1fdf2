#include "eventlog/resources.h"

#include <algorithm>
#include <map>
#include <vector>

#include <fmt/core.h>

#include "text/printable.h"
#include "text/strings.h"

namespace roost::eventlog {
namespace {

using protocol::Event;
using protocol::Resource;

template <typename Value>
using ByName = std::map<std::string, Value, text::LessIgnoringCase>;

struct Row {
  std::string usage, booked, assigned;
};

/// Readers parse these lines as ClassAd attributes.
std::string identifier(std::string name) {
  std::ranges::replace_if(name, [](char c) { return !text::is_letter(c) && !text::is_digit(c); }, '_');
  return name;
}

std::string in_quotes(std::string_view words) {
  return fmt::format("\"{}\"", text::replace_all(text::printable(words), "\"", "\\\""));
}

std::string available_units(const Resource& resource) {
  std::vector<std::string> units;
  for (const std::string& id : resource.ids()) units.push_back(identifier(resource.name() + "_" + id));
  return fmt::format("{{ {} }}", text::join(units, ","));
}

/// How many cores or cards the run kept busy on average.
std::string load(std::int64_t busy_ms, const Event::RunEnd& end) {
  if (end.execute_ms() < 1000) return {};
  const std::int64_t hundredths = busy_ms * 100 / end.execute_ms();
  return fmt::format("{}.{:02}", hundredths / 100, hundredths % 100);
}

ByName<Row> rows_of(const Event::RunEnd& end) {
  ByName<Row> rows{{"TimeExecute (s)", {std::to_string(end.execute_ms() / 1000)}},
                   {"TimeSlotBusy (s)", {std::to_string(end.busy_ms() / 1000)}}};
  for (const Resource& resource : end.booked()) {
    std::string label = identifier(resource.name());
    Row row{.booked = std::to_string(resource.amount())};
    if (!resource.ids().empty()) row.assigned = in_quotes(text::join(resource.ids(), ","));
    if (label == "Cpus") {
      row.usage = load(end.usage().user_cpu_ms() + end.usage().system_cpu_ms(), end);
    } else if (label == "GPUs") {
      if (resource.part() > 0)
        row.booked =
            fmt::format("{:.2f}", std::max(resource.part() * static_cast<double>(resource.amount()), 0.01));
      // With no sign of use, it may be that no driver was there to ask.
      const std::int64_t peak_mib = end.usage().peak_gpu_memory_mib();
      if (peak_mib > 0 || end.usage().gpu_ms() > 0) row.usage = load(end.usage().gpu_ms(), end);
      if (peak_mib > 0) rows.emplace("GPUsMemory (MB)", Row{std::to_string(peak_mib)});
    } else if (label == "Disk") {
      label += " (KB)";
      row.usage = std::to_string(end.usage().disk_kib());
    } else if (label == "Memory") {
      label += " (MB)";
      row.usage = std::to_string(peak_memory_mib(end.usage()));
    }
    rows.emplace(std::move(label), std::move(row));
  }
  return rows;
}

}  // namespace

std::int64_t peak_memory_mib(const launch::Usage& usage) { return (usage.peak_memory_kib() + 1023) / 1024; }

std::string slot_attributes(const Event::Executing& executing) {
  ByName<std::string> attributes;
  if (!executing.scratch().empty()) attributes["CondorScratchDir"] = in_quotes(executing.scratch());
  for (const Resource& resource : executing.booked()) {
    attributes[identifier(resource.name())] = std::to_string(resource.amount());
    if (resource.name() == "GPUs") attributes["AvailableGPUs"] = available_units(resource);
  }
  std::string lines;
  for (const auto& [name, value] : attributes) lines += fmt::format("\t{} = {}\n", name, value);
  return lines;
}

std::string resource_table(const Event::RunEnd& end) {
  if (end.booked().empty()) return {};
  const ByName<Row> rows = rows_of(end);

  // Readers find a value by the position of its heading, so a column grows as a whole.
  std::size_t label_width = 20;
  std::size_t usage_width = 8;
  std::size_t request_width = 8;
  bool any_assigned = false;
  for (const auto& [label, row] : rows) {
    label_width = std::max(label_width, label.size());
    usage_width = std::max(usage_width, row.usage.size());
    request_width = std::max(request_width, row.booked.size());
    any_assigned |= !row.assigned.empty();
  }
  const auto line = [&](std::string_view label, std::string_view usage, std::string_view request,
                        std::string_view allocated, std::string_view assigned) {
    return fmt::format("\t{:<{}} : {:>{}} {:>{}} {:>{}} {}\n", label, label_width + 3, usage, usage_width,
                       request, request_width, allocated, std::max<std::size_t>(request_width, 9), assigned);
  };

  std::string table =
      line("Partitionable Resources", "Usage", "Request", "Allocated", any_assigned ? "Assigned" : "");
  for (const auto& [label, row] : rows)
    table += line("   " + label, row.usage, row.booked, row.booked, row.assigned);
  return table;
}

}  // namespace roost::eventlog
