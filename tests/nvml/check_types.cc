// Compiles only if watch/nvml_api.h agrees with NVIDIA's header. tests/e2e/test_gpus.py compiles it.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "functions.h"
#include "watch/nvml_api.h"

using namespace roost::watch::nvml;

template <typename Ours>
struct Theirs : std::type_identity<Ours> {};
template <typename Ours>
struct Theirs<Ours*> : std::type_identity<typename Theirs<Ours>::type*> {};
template <typename Result, typename... Parameters>
struct Theirs<Result(Parameters...)>
    : std::type_identity<typename Theirs<Result>::type(typename Theirs<Parameters>::type...)> {};
template <>
struct Theirs<Opaque> : std::remove_pointer<nvmlDevice_t> {};

#define SAME_TYPE(ours, theirs)                        \
  template <>                                          \
  struct Theirs<ours> : std::type_identity<theirs> {}; \
  static_assert(sizeof(ours) == sizeof(theirs) && alignof(ours) == alignof(theirs));
SAME_TYPE(Status, nvmlReturn_t)
SAME_TYPE(PciInfo, nvmlPciInfo_t)
SAME_TYPE(MemoryV1, nvmlMemory_t)
SAME_TYPE(MemoryV2, nvmlMemory_v2_t)
SAME_TYPE(Utilization, nvmlUtilization_t)
SAME_TYPE(ProcessV1, nvmlProcessInfo_v1_t)
SAME_TYPE(ProcessV2, nvmlProcessInfo_v2_t)
SAME_TYPE(Sample, nvmlProcessUtilizationSample_t)

#define SAME_FIELD(record, ours, theirs)                                            \
  static_assert(offsetof(record, ours) == offsetof(Theirs<record>::type, theirs) && \
                std::is_same_v<decltype(record::ours), decltype(Theirs<record>::type::theirs)>);
SAME_FIELD(PciInfo, domain, domain)
SAME_FIELD(PciInfo, bus, bus)
SAME_FIELD(PciInfo, device, device)
SAME_FIELD(MemoryV1, total, total)
SAME_FIELD(MemoryV1, used, used)
SAME_FIELD(MemoryV2, version, version)
SAME_FIELD(MemoryV2, total, total)
SAME_FIELD(MemoryV2, reserved, reserved)
SAME_FIELD(MemoryV2, used, used)
SAME_FIELD(Utilization, gpu, gpu)
SAME_FIELD(ProcessV1, pid, pid)
SAME_FIELD(ProcessV1, memory, usedGpuMemory)
SAME_FIELD(ProcessV2, pid, pid)
SAME_FIELD(ProcessV2, memory, usedGpuMemory)
SAME_FIELD(Sample, pid, pid)
SAME_FIELD(Sample, at, timeStamp)
SAME_FIELD(Sample, cores, smUtil)
SAME_FIELD(Sample, encoder, encUtil)
SAME_FIELD(Sample, decoder, decUtil)

static_assert(Status::success == Status{NVML_SUCCESS});
static_assert(Status::invalid_argument == Status{NVML_ERROR_INVALID_ARGUMENT});
static_assert(Status::not_supported == Status{NVML_ERROR_NOT_SUPPORTED});
static_assert(Status::no_permission == Status{NVML_ERROR_NO_PERMISSION});
static_assert(Status::not_found == Status{NVML_ERROR_NOT_FOUND});
static_assert(Status::insufficient_size == Status{NVML_ERROR_INSUFFICIENT_SIZE});
static_assert(Status::driver_not_loaded == Status{NVML_ERROR_DRIVER_NOT_LOADED});
static_assert(Status::function_not_found == Status{NVML_ERROR_FUNCTION_NOT_FOUND});
static_assert(Status::reset_required == Status{NVML_ERROR_RESET_REQUIRED});
static_assert(Status::gpu_is_lost == Status{NVML_ERROR_GPU_IS_LOST});
static_assert(Status::version_mismatch == Status{NVML_ERROR_LIB_RM_VERSION_MISMATCH});
static_assert(unknown_bytes == static_cast<Bytes>(NVML_VALUE_NOT_AVAILABLE));
static_assert(longest_text >= NVML_DEVICE_UUID_V2_BUFFER_SIZE &&
              longest_text >= NVML_DEVICE_NAME_V2_BUFFER_SIZE);
static_assert(mig_enabled == NVML_DEVICE_MIG_ENABLE);
static_assert(MemoryV2{}.version == nvmlMemory_v2);

#define SAME_FUNCTION(ours, theirs)                       \
  static_assert(std::string_view{ours.name} == #theirs && \
                std::is_same_v<Theirs<decltype(ours)::Pointer>::type, decltype(&theirs)>);
OLD_FUNCTIONS(SAME_FUNCTION)
NEW_FUNCTIONS(SAME_FUNCTION)
static_assert(std::is_same_v<Theirs<ErrorString>::type, decltype(&nvmlErrorString)>);
