#pragma once

// X(ours, NVIDIA's) for each function of watch/nvml_api.h: those that drivers of 2018 have, and the rest.
#define OLD_FUNCTIONS(X)                                \
  X(init, nvmlInit_v2)                                  \
  X(cuda_version, nvmlSystemGetCudaDriverVersion)       \
  X(count, nvmlDeviceGetCount_v2)                       \
  X(device_at, nvmlDeviceGetHandleByIndex_v2)           \
  X(uuid, nvmlDeviceGetUUID)                            \
  X(model, nvmlDeviceGetName)                           \
  X(pci_info, nvmlDeviceGetPciInfo_v3)                  \
  X(minor_number, nvmlDeviceGetMinorNumber)             \
  X(capability, nvmlDeviceGetCudaComputeCapability)     \
  X(memory_v1, nvmlDeviceGetMemoryInfo)                 \
  X(utilization, nvmlDeviceGetUtilizationRates)         \
  X(samples, nvmlDeviceGetProcessUtilization)           \
  X(computing_v1, nvmlDeviceGetComputeRunningProcesses) \
  X(drawing_v1, nvmlDeviceGetGraphicsRunningProcesses)

#define NEW_FUNCTIONS(X)                                   \
  X(mig_mode, nvmlDeviceGetMigMode)                        \
  X(most_slices, nvmlDeviceGetMaxMigDeviceCount)           \
  X(gpu_instance, nvmlDeviceGetGpuInstanceId)              \
  X(compute_instance, nvmlDeviceGetComputeInstanceId)      \
  X(slice_at, nvmlDeviceGetMigDeviceHandleByIndex)         \
  X(memory_v2, nvmlDeviceGetMemoryInfo_v2)                 \
  X(computing_v2, nvmlDeviceGetComputeRunningProcesses_v2) \
  X(drawing_v2, nvmlDeviceGetGraphicsRunningProcesses_v2)
