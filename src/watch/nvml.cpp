#include "watch/nvml.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>

#include <fmt/core.h>

#include "os/file.h"
#include "text/strings.h"
#include "watch/nvml_api.h"

namespace roost::watch {
namespace {

using nvml::Device;
using nvml::Status;

void* library() {
  static void* const loaded = ::dlopen(nvml::library_name, RTLD_NOW | RTLD_LOCAL);
  return loaded;
}

template <typename... Parameters>
Status call(nvml::Function<Parameters...> function, std::type_identity_t<Parameters>... arguments) {
  const auto found =
      reinterpret_cast<typename decltype(function)::Pointer>(::dlsym(library(), function.name));
  return found != nullptr ? found(arguments...) : Status::function_not_found;
}

struct Fault : std::runtime_error {
  using runtime_error::runtime_error;
};

void must(Status status) {
  if (status == Status::success) return;
  const auto explain = reinterpret_cast<nvml::ErrorString>(::dlsym(library(), nvml::error_string));
  throw Fault{explain != nullptr ? explain(status) : fmt::format("error {}", static_cast<unsigned>(status))};
}

/// For what some cards and drivers cannot say, for which they have many statuses.
bool has_answered(Status status) {
  if (status == Status::gpu_is_lost || status == Status::reset_required) must(status);
  return status == Status::success;
}

/// `records` is left with those that were written. A list may grow between two calls.
template <typename Record, typename Fill>
Status list(std::vector<Record>& records, const Fill& fill) {
  constexpr unsigned spare = 128, most_tries = 4;
  Status status = Status::insufficient_size;
  unsigned count = 0;
  for (unsigned tries = 0; status == Status::insufficient_size && tries < most_tries; ++tries) {
    count = 2 * count + spare;
    records.assign(count, {});
    status = fill(records.data(), &count);
  }
  records.resize(status == Status::success ? std::min<std::size_t>(count, records.size()) : 0);
  return status;
}

std::int64_t to_mib(nvml::Bytes bytes) { return static_cast<std::int64_t>(bytes >> 20); }

void read_memory(Device device, Activity& activity) {
  if (nvml::MemoryV2 memory{}; has_answered(call(nvml::memory_v2, device, &memory))) {
    activity.set_memory_mib(to_mib(memory.total));
    activity.set_used_mib(to_mib(memory.used));
  } else if (nvml::MemoryV1 old{}; has_answered(call(nvml::memory_v1, device, &old))) {
    activity.set_memory_mib(to_mib(old.total));
    activity.set_used_mib(to_mib(old.used));
    activity.set_counts_reserve(true);
  }
}

/// One that both computes and draws is in both lists, each time with all of its memory.
template <typename Record>
bool add_processes(nvml::Function<Device, unsigned*, Record*> function, Device device, Activity& activity) {
  std::vector<Record> records;
  const Status status =
      list(records, [&](Record* room, unsigned* count) { return call(function, device, count, room); });
  for (const Record& record : records) {
    const auto pid = static_cast<pid_t>(record.pid);
    if (pid <= 0 || std::ranges::count(activity.processes(), pid, &Activity::Process::pid) > 0) continue;
    Activity::Process& process = *activity.add_processes();
    process.set_pid(pid);
    if (record.memory != nvml::unknown_bytes) process.set_memory_mib(to_mib(record.memory));
  }
  return has_answered(status);
}

double to_load(unsigned percent) { return std::min(percent, 100U) / 100.0; }

void read_loads(Device device, Duration span, Activity& activity) {
  if (nvml::Utilization rates{}; has_answered(call(nvml::utilization, device, &rates)))
    activity.set_load(to_load(rates.gpu));
  if (activity.processes().empty()) return;
  const auto since = static_cast<nvml::Microseconds>(to_millis(current_time() - span)) * 1000;
  std::vector<nvml::Sample> samples;
  const Status status = list(samples, [&](nvml::Sample* room, unsigned* count) {
    return call(nvml::samples, device, room, count, since);
  });
  if (!has_answered(status) && status != Status::not_found) return;  // Idle processes have no samples.
  for (Activity::Process& process : *activity.mutable_processes()) {
    double sum = 0, count = 0;
    for (const nvml::Sample& sample : samples) {
      if (static_cast<pid_t>(sample.pid) != process.pid()) continue;
      sum += to_load(std::max({sample.cores, sample.encoder, sample.decoder}));
      ++count;
    }
    process.set_load(count > 0 ? sum / count : 0);
  }
}

Activity observe(Device device, const std::string& uuid, Duration span) {
  Activity activity;
  activity.set_uuid(uuid);
  read_memory(device, activity);
  if (!add_processes(nvml::computing_v2, device, activity))
    add_processes(nvml::computing_v1, device, activity);
  if (!add_processes(nvml::drawing_v2, device, activity)) add_processes(nvml::drawing_v1, device, activity);
  // Memory that came or went while the lists were made must not pass for that of an unlisted process.
  const std::int64_t used_before = activity.used_mib();
  read_memory(device, activity);
  activity.set_used_mib(std::min(used_before, activity.used_mib()));
  read_loads(device, span, activity);
  return activity;
}

void name(Device device, protocol::Card& card) {
  std::array<char, nvml::longest_text + 1> text{};
  must(call(nvml::uuid, device, text.data(), nvml::longest_text));
  card.set_uuid(text.data());
  if (has_answered(call(nvml::model, device, text.data(), nvml::longest_text))) card.set_model(text.data());
}

protocol::Card describe(Device device) {
  protocol::Card card;
  name(device, card);
  if (int major = 0, minor = 0; has_answered(call(nvml::capability, device, &major, &minor)))
    card.set_capability((major * 10 + minor) / 10.0);
  if (int version = 0; has_answered(call(nvml::cuda_version, &version))) card.set_cuda_version(version);
  unsigned minor = 0;
  // With a wrong one, the device filter would open another card. Windows' driver has none to give.
  if (const Status status = call(nvml::minor_number, device, &minor); status != Status::not_supported)
    must(status);
  card.set_minor(minor);
  return card;
}

using Cards = std::vector<std::pair<Device, protocol::Card>>;

Cards slices_of(Device parent, const protocol::Card& whole) {
  constexpr const char* table_path = "/proc/driver/nvidia-caps/mig-minors";
  static const std::string table = ::access(table_path, R_OK) == 0 ? os::read_file(table_path) : "";
  Cards slices;
  unsigned places = 0;
  must(call(nvml::most_slices, parent, &places));
  for (unsigned place = 0; place < places; ++place) {
    Device device = nullptr;
    if (!has_answered(call(nvml::slice_at, parent, place, &device))) continue;
    protocol::Card& card = slices.emplace_back(device, whole).second;
    name(device, card);
    unsigned gpu_instance = 0, compute_instance = 0;
    must(call(nvml::gpu_instance, device, &gpu_instance));
    must(call(nvml::compute_instance, device, &compute_instance));
    for (const std::uint32_t minor : slice_minors(table, card.minor(), gpu_instance, compute_instance))
      card.add_mig_minors(minor);
  }
  return slices;
}

/// One that fails, or is not ours to use, is left out. Whoever knew it will miss it.
void add_board(unsigned index, Duration span, Reading& reading) try {
  Device device = nullptr;
  must(call(nvml::device_at, index, &device));
  const protocol::Card whole = describe(device);
  Board board;
  board.set_uuid(whole.uuid());
  board.set_address(index);
  if (nvml::PciInfo pci{}; has_answered(call(nvml::pci_info, device, &pci)))
    board.set_address(std::uint64_t{pci.domain} << 16 | pci.bus << 8 | pci.device);

  unsigned mode = 0, pending = 0;
  const bool is_sliced =
      has_answered(call(nvml::mig_mode, device, &mode, &pending)) && mode == nvml::mig_enabled;
  for (const auto& [handle, card] : is_sliced ? slices_of(device, whole) : Cards{{device, whole}}) {
    const Activity& activity = *reading.add_cards() = observe(handle, card.uuid(), span);
    (*board.add_cards() = card).set_memory_mib(activity.memory_mib());
  }
  *reading.mutable_inventory()->add_boards() = std::move(board);
} catch (const Fault&) {
  return;
}

}  // namespace

Reading read_nvml(Duration span) {
  Reading reading;
  if (library() == nullptr) return reading;
  Inventory& inventory = *reading.mutable_inventory();
  try {
    static const Status start = call(nvml::init);
    must(start);
    unsigned count = 0;
    must(call(nvml::count, &count));
    for (unsigned index = 0; index < count; ++index) add_board(index, span, reading);
    inventory.set_state(Inventory::WORKING);
  } catch (const Fault& fault) {
    inventory.set_state(Inventory::BROKEN);
    inventory.set_fault(fmt::format("the NVIDIA driver fails: {}", fault.what()));
  }
  return reading;
}

std::vector<std::uint32_t> slice_minors(std::string_view table, unsigned minor, unsigned gpu_instance,
                                        unsigned compute_instance) {
  std::vector<std::uint32_t> minors;
  for (const std::string& below : {std::string{}, fmt::format("ci{}/", compute_instance)}) {
    const std::string label = fmt::format("gpu{}/gi{}/{}access ", minor, gpu_instance, below);
    const std::size_t found = table.find(label);
    if (found == std::string_view::npos) continue;
    const std::string_view rest = table.substr(found + label.size());
    if (const auto number = text::to_number<std::uint32_t>(rest.substr(0, rest.find('\n'))))
      minors.push_back(*number);
  }
  return minors;
}

}  // namespace roost::watch
