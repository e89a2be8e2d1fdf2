// A small CUDA program that needs no toolkit: it loads the driver, which compiles the kernel.
//
//     use_card                      prints the UUID of each card that CUDA sees
//     use_card busy|idle MIB FILE   takes memory on the first, prints "ready", and stays until FILE exists
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace {

constexpr const char* spin_ptx = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry spin() {
  .reg .pred %more;
  .reg .u64 %now, %end;
  mov.u64 %now, %clock64;
  add.u64 %end, %now, 50000000;
again:
  mov.u64 %now, %clock64;
  setp.lt.u64 %more, %now, %end;
  @%more bra again;
  ret;
}
)";

/// The arguments must have the very types of the driver's function.
template <typename... Arguments>
void call(const char* name, Arguments... arguments) {
  static void* const driver = ::dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) throw std::runtime_error{"NVIDIA's driver (libcuda.so.1) is not installed"};
  const auto function = reinterpret_cast<int (*)(Arguments...)>(::dlsym(driver, name));
  if (function == nullptr) throw std::runtime_error{std::string{"the driver is too old to have "} + name};
  constexpr int no_device = 100;
  const int result = function(arguments...);
  if (result == no_device) throw std::runtime_error{"CUDA sees no card"};
  if (result != 0) throw std::runtime_error{name + (" failed with CUDA error " + std::to_string(result))};
}

int device_at(int ordinal) {
  int device = 0;
  call("cuDeviceGet", &device, ordinal);
  return device;
}

void list_cards() {
  int count = 0;
  call("cuDeviceGetCount", &count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    std::array<unsigned char, 16> uuid{};
    call("cuDeviceGetUuid_v2", uuid.data(), device_at(ordinal));  // For a slice, this version gives its own.
    for (std::size_t at = 0; at < uuid.size(); ++at)
      std::printf(at == 4 || at == 6 || at == 8 || at == 10 ? "-%02x" : "%02x", uuid.at(at));
    std::puts("");
  }
}

void occupy(bool is_busy, std::size_t mib, const char* release) {
  void *context = nullptr, *module = nullptr, *spin = nullptr, *const none = nullptr;
  std::uint64_t memory = 0;
  call("cuDevicePrimaryCtxRetain", &context, device_at(0));
  call("cuCtxSetCurrent", context);
  call("cuMemAlloc_v2", &memory, mib << 20U);
  call("cuModuleLoadData", &module, spin_ptx);
  call("cuModuleGetFunction", &spin, module, "spin");
  std::puts("ready");
  std::fflush(stdout);
  while (::access(release, F_OK) != 0) {
    if (is_busy) {
      call("cuLaunchKernel", spin, 1U, 1U, 1U, 1U, 1U, 1U, 0U, none, none, none);
      call("cuCtxSynchronize");
    } else {
      ::usleep(100'000);
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 1 && argc != 4) throw std::runtime_error{"usage: use_card [busy|idle MIB FILE]"};
  call("cuInit", 0U);
  if (argc == 1) {
    list_cards();
  } else {
    occupy(std::string{argv[1]} == "busy", std::stoul(argv[2]), argv[3]);
  }
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
