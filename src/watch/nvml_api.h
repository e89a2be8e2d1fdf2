#pragma once

// The part of NVIDIA's management library that we use. tests/nvml holds it to NVIDIA's own header.
namespace roost::watch::nvml {

inline constexpr const char* library_name = "libnvidia-ml.so.1";

enum class Status : unsigned {
  success = 0,
  invalid_argument = 2,
  not_supported = 3,
  no_permission = 4,
  not_found = 6,
  insufficient_size = 7,
  driver_not_loaded = 9,
  function_not_found = 13,
  gpu_is_lost = 15,
  reset_required = 16,
  version_mismatch = 18,
};

struct Opaque;
using Device = Opaque*;
using Bytes = unsigned long long;
using Microseconds = unsigned long long;

inline constexpr Bytes unknown_bytes = ~Bytes{0};
inline constexpr unsigned longest_text = 96, mig_enabled = 1;

struct PciInfo {
  char old_id[16];
  unsigned domain, bus, device, device_id, subsystem_id;
  char id[32];
};
/// `used` takes in what the driver has reserved.
struct MemoryV1 {
  Bytes total, free, used;
};
struct MemoryV2 {
  unsigned version = sizeof(MemoryV2) | 2U << 24;
  Bytes total, reserved, free, used;
};
/// In percent.
struct Utilization {
  unsigned gpu, memory;
};
struct ProcessV1 {
  unsigned pid;
  Bytes memory;
};
struct ProcessV2 {
  unsigned pid;
  Bytes memory;
  unsigned gpu_instance, compute_instance;
};
struct Sample {
  unsigned pid;
  Microseconds at;
  unsigned cores, memory, encoder, decoder;
};

template <typename... Parameters>
struct Function {
  using Pointer = Status (*)(Parameters...);
  const char* name;
};

using ErrorString = const char* (*)(Status);
inline constexpr const char* error_string = "nvmlErrorString";

inline constexpr Function<> init{"nvmlInit_v2"};
inline constexpr Function<int*> cuda_version{"nvmlSystemGetCudaDriverVersion"};
inline constexpr Function<unsigned*> count{"nvmlDeviceGetCount_v2"};
inline constexpr Function<unsigned, Device*> device_at{"nvmlDeviceGetHandleByIndex_v2"};

inline constexpr Function<Device, char*, unsigned> uuid{"nvmlDeviceGetUUID"}, model{"nvmlDeviceGetName"};
inline constexpr Function<Device, PciInfo*> pci_info{"nvmlDeviceGetPciInfo_v3"};
inline constexpr Function<Device, unsigned*> minor_number{"nvmlDeviceGetMinorNumber"};
inline constexpr Function<Device, int*, int*> capability{"nvmlDeviceGetCudaComputeCapability"};

inline constexpr Function<Device, unsigned*, unsigned*> mig_mode{"nvmlDeviceGetMigMode"};
inline constexpr Function<Device, unsigned*> most_slices{"nvmlDeviceGetMaxMigDeviceCount"},
    gpu_instance{"nvmlDeviceGetGpuInstanceId"}, compute_instance{"nvmlDeviceGetComputeInstanceId"};
inline constexpr Function<Device, unsigned, Device*> slice_at{"nvmlDeviceGetMigDeviceHandleByIndex"};

inline constexpr Function<Device, MemoryV1*> memory_v1{"nvmlDeviceGetMemoryInfo"};
inline constexpr Function<Device, MemoryV2*> memory_v2{"nvmlDeviceGetMemoryInfo_v2"};
inline constexpr Function<Device, Utilization*> utilization{"nvmlDeviceGetUtilizationRates"};
inline constexpr Function<Device, Sample*, unsigned*, Microseconds> samples{
    "nvmlDeviceGetProcessUtilization"};

// Not _v3, whose records had another size in some drivers.
inline constexpr Function<Device, unsigned*, ProcessV1*> computing_v1{"nvmlDeviceGetComputeRunningProcesses"},
    drawing_v1{"nvmlDeviceGetGraphicsRunningProcesses"};
inline constexpr Function<Device, unsigned*, ProcessV2*> computing_v2{
    "nvmlDeviceGetComputeRunningProcesses_v2"},
    drawing_v2{"nvmlDeviceGetGraphicsRunningProcesses_v2"};

}  // namespace roost::watch::nvml
