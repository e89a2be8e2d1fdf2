// A stand-in for libnvidia-ml.so.1. At each call it reads the file that $STAND_IN_NVML names, which
// tests/e2e/cards.py writes. A line is a kind of thing, its name and fields such as `load=50`, between tabs.
// A later line about the same thing changes those fields, so that any process can append one.
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

#include "functions.h"
#include "watch/nvml_api.h"

using namespace roost::watch::nvml;
using enum Status;

namespace {

constexpr unsigned slices_per_card = 7;

struct Thing {
  std::string kind, name;
  std::map<std::string, std::string> fields;

  std::string text(const std::string& field) const { return fields.contains(field) ? fields.at(field) : ""; }
  unsigned number(const std::string& field) const { return std::strtoul(text(field).c_str(), nullptr, 10); }
  Bytes bytes(const std::string& field) const { return Bytes{number(field)} << 20; }
};

bool is_alive(unsigned pid) {
  std::string line;
  std::getline(std::ifstream{"/proc/" + std::to_string(pid) + "/stat"}, line);
  return !line.empty() && line[line.rfind(')') + 2] != 'Z';
}

/// A handle is a place in `things`, which only grows.
struct World {
  std::vector<Thing> things{{"driver", "driver"}};

  World() {
    const char* path = std::getenv("STAND_IN_NVML");
    std::ifstream file{path != nullptr ? path : ""};
    if (!file) things[0].fields["status"] = std::to_string(static_cast<unsigned>(driver_not_loaded));
    for (std::string line; std::getline(file, line) && !file.eof();) {
      std::istringstream words{line};
      std::string kind, name;
      std::getline(std::getline(words, kind, '\t'), name, '\t');
      auto thing = std::ranges::find(things, name, &Thing::name);
      if (thing == things.end()) thing = things.insert(thing, {kind, name});
      for (std::string field; std::getline(words, field, '=');)
        std::getline(words, thing->fields[field], '\t');
    }
  }

  const Thing& driver() const { return things[0]; }
  Device handle(const Thing& thing) const {
    return reinterpret_cast<Device>(&thing - things.data());  // NOLINT(performance-no-int-to-ptr)
  }

  std::vector<const Thing*> all(const std::string& kind, const std::string& card = "") const {
    std::vector<const Thing*> found;
    for (const Thing& thing : things) {
      if (thing.kind != kind || thing.text("card") != card || thing.number("gone") != 0) continue;
      if (kind != "process" || thing.number("stays") != 0 || is_alive(thing.number("pid")))
        found.push_back(&thing);
    }
    return found;
  }

  unsigned sum(const Thing& card, const std::string& field) const {
    unsigned total = card.number("unlisted_" + field);
    for (const Thing* process : all("process", card.name)) total += process->number(field);
    return total;
  }
};

template <typename Answer>
Status ask(const Answer& answer) {
  World world;
  for (; world.driver().number("hangs") != 0; world = {}) ::usleep(20'000);
  if (world.driver().number("crashes") != 0) ::_exit(1);
  const Status status{world.driver().number("status")};
  return status == success ? answer(world) : status;
}

template <typename Answer>
Status ask(Device device, const Answer& answer) {
  return ask([&](const World& world) {
    const Thing& card = world.things.at(reinterpret_cast<std::size_t>(device));
    return card.number("gone") != 0 || card.number("lost") != 0 ? gpu_is_lost : answer(world, card);
  });
}

template <typename Place, typename Value>
Status give(Place* place, Value value) {
  *place = static_cast<Place>(value);
  return success;
}

Status give_field(Device device, const char* field, unsigned* place) {
  return ask(device, [&](const World&, const Thing& card) {
    return card.fields.contains(field) ? give(place, card.number(field)) : not_supported;
  });
}

Status give_text(Device device, const char* field, char* place, unsigned room) {
  return ask(device, [&](const World&, const Thing& card) {
    const std::string text = card.text(field);
    std::snprintf(place, room, "%s", text.c_str());
    return text.size() < room ? success : insufficient_size;
  });
}

template <typename Record>
Status give_list(const std::vector<Record>& records, Record* place, unsigned* count) {
  const bool fits = records.size() <= (place != nullptr ? *count : 0);
  *count = static_cast<unsigned>(records.size());
  if (fits) std::ranges::copy(records, place);
  return fits ? success : insufficient_size;
}

template <typename Record>
Status give_processes(Device device, unsigned draws, unsigned* count, Record* place) {
  return ask(device, [&](const World& world, const Thing& card) {
    if (card.number("mig") != 0) return no_permission;
    std::vector<Record> records;
    for (const Thing* process : world.all("process", card.name)) {
      if (process->number("graphics") != draws) continue;
      records.push_back({process->number("pid"),
                         card.number("hides_memory") != 0 ? unknown_bytes : process->bytes("memory")});
    }
    return give_list(records, place, count);
  });
}

Status give_memory(Device device, MemoryV2& memory) {
  return ask(device, [&](const World& world, const Thing& card) {
    if (card.number("mig") != 0) return no_permission;
    memory.total = card.bytes("memory");
    memory.reserved = card.bytes("reserved");
    memory.used = Bytes{world.sum(card, "memory")} << 20;
    memory.free = memory.total - std::min(memory.total, memory.reserved + memory.used);
    return memory.total > 0 ? success : not_supported;
  });
}

}  // namespace

extern "C" {

const char* nvmlErrorString(Status status) {
  if (status == driver_not_loaded) return "Driver Not Loaded";
  if (status == version_mismatch) return "Driver/library version mismatch";
  return status == gpu_is_lost ? "GPU is lost" : "Unknown Error";
}

Status nvmlInit_v2() {
  return ask([](const World&) { return success; });
}

Status nvmlSystemGetCudaDriverVersion(int* version) {
  return ask([&](const World& world) { return give(version, world.driver().number("cuda")); });
}

Status nvmlDeviceGetCount_v2(unsigned* count) {
  return ask([&](const World& world) { return give(count, world.all("card").size()); });
}

/// In the reverse of the order that they were added in, since nothing may depend on NVML's.
Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  return ask([&](const World& world) {
    const auto cards = world.all("card");
    if (index >= cards.size()) return invalid_argument;
    const Thing& card = *cards[cards.size() - 1 - index];
    if (card.number("forbidden") != 0) return no_permission;
    return card.number("lost") != 0 ? gpu_is_lost : give(device, world.handle(card));
  });
}

Status nvmlDeviceGetUUID(Device device, char* text, unsigned room) {
  return give_text(device, "uuid", text, room);
}
Status nvmlDeviceGetName(Device device, char* text, unsigned room) {
  return give_text(device, "model", text, room);
}
Status nvmlDeviceGetMinorNumber(Device device, unsigned* number) {
  return give_field(device, "minor", number);
}
Status nvmlDeviceGetPciInfo_v3(Device device, PciInfo* pci) {
  return give_field(device, "bus", &(*pci = {}).bus);
}

Status nvmlDeviceGetCudaComputeCapability(Device device, int* major, int* minor) {
  return ask(device, [&](const World&, const Thing& card) {
    if (card.kind == "slice") return not_supported;
    *major = static_cast<int>(card.number("capability") / 10);
    return give(minor, card.number("capability") % 10);
  });
}

Status nvmlDeviceGetMemoryInfo(Device device, MemoryV1* memory) {
  MemoryV2 full{};
  const Status status = give_memory(device, full);
  *memory = {full.total, full.free, full.used + full.reserved};
  return status;
}

Status nvmlDeviceGetUtilizationRates(Device device, Utilization* rates) {
  return ask(device, [&](const World& world, const Thing& card) {
    if (card.kind == "slice" || card.number("mig") != 0) return not_supported;
    return give(rates, Utilization{std::min(world.sum(card, "load"), 100U), 0});
  });
}

Status nvmlDeviceGetProcessUtilization(Device device, Sample* place, unsigned* count, Microseconds since) {
  return ask(device, [&](const World& world, const Thing& card) {
    if (card.kind == "slice" || card.number("mig") != 0 || card.number("hides_load") != 0)
      return not_supported;
    const Microseconds now =
        std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds{1};
    std::vector<Sample> records;
    for (const Thing* process : world.all("process", card.name)) {
      if (process->number("load") > 0 && now > since)
        records.push_back({process->number("pid"), now, process->number("load")});
    }
    return records.empty() ? not_found : give_list(records, place, count);
  });
}

Status nvmlDeviceGetComputeRunningProcesses(Device device, unsigned* count, ProcessV1* place) {
  return give_processes(device, 0, count, place);
}
Status nvmlDeviceGetGraphicsRunningProcesses(Device device, unsigned* count, ProcessV1* place) {
  return give_processes(device, 1, count, place);
}

#ifndef OLD_DRIVER

Status nvmlDeviceGetComputeRunningProcesses_v2(Device device, unsigned* count, ProcessV2* place) {
  return give_processes(device, 0, count, place);
}
Status nvmlDeviceGetGraphicsRunningProcesses_v2(Device device, unsigned* count, ProcessV2* place) {
  return give_processes(device, 1, count, place);
}

Status nvmlDeviceGetMemoryInfo_v2(Device device, MemoryV2* memory) {
  return memory->version == MemoryV2{}.version ? give_memory(device, *memory) : invalid_argument;
}

Status nvmlDeviceGetMigMode(Device device, unsigned* current, unsigned* pending) {
  *pending = 0;
  return give_field(device, "mig", current);
}

Status nvmlDeviceGetMaxMigDeviceCount(Device, unsigned* count) { return give(count, slices_per_card); }
Status nvmlDeviceGetGpuInstanceId(Device device, unsigned* id) { return give_field(device, "place", id); }
Status nvmlDeviceGetComputeInstanceId(Device, unsigned* id) { return give(id, 0); }

Status nvmlDeviceGetMigDeviceHandleByIndex(Device device, unsigned index, Device* slice) {
  return ask(device, [&](const World& world, const Thing& card) {
    for (const Thing* each : world.all("slice", card.name)) {
      if (each->number("place") == index) return give(slice, world.handle(*each));
    }
    return not_found;
  });
}

#endif
}

#define HAS_OUR_TYPE(ours, theirs) \
  static_assert(std::is_same_v<decltype(ours)::Pointer, decltype(&(theirs))>);
OLD_FUNCTIONS(HAS_OUR_TYPE)
#ifndef OLD_DRIVER
NEW_FUNCTIONS(HAS_OUR_TYPE)
#endif
