#include "keeper/device_filter.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "os/error.h"
#include "os/file.h"
#include "text/strings.h"

namespace roost::keeper {
namespace {

using Minors = std::vector<std::uint32_t>;

// A card's nodes under /dev/dri need no rule: NVIDIA's libraries can do no work without its /dev/nvidiaN.
constexpr std::uint32_t nvidia_major = 195, modeset_minor = 254, control_minor = 255;

/// A program for the kernel, which runs it on a `bpf_cgroup_dev_ctx` for each open and mknod of a device. The
/// numbers are those of <linux/bpf.h>, which older systems lack.
class Program {
 public:
  Program() {
    constexpr std::int32_t type_bits = 0xffff, character_device = 2;
    code_ = {{load_word, type, context, 0},
             {load_word, major, context, 4},
             {load_word, minor, context, 8},
             {bitwise_and, type, 0, 0, type_bits},
             {skip_if_equal, type, 0, 2, character_device}};
    answer(true);
  }

  /// Of the character devices with this major, only these are allowed.
  void confine(std::uint32_t guarded, const Minors& allowed) {
    const std::size_t test = code_.size();
    code_.push_back({skip_unless_equal, major, 0, 0, static_cast<std::int32_t>(guarded)});
    for (const std::uint32_t each : allowed) {
      code_.push_back({skip_unless_equal, minor, 0, 2, static_cast<std::int32_t>(each)});
      answer(true);
    }
    answer(false);
    code_[test].offset = static_cast<std::int16_t>(code_.size() - test - 1);
  }

  /// Whatever has not been confined is allowed.
  os::File load() && {
    constexpr int command = 5;
    constexpr std::uint32_t for_devices = 15;
    answer(true);
    const struct {
      std::uint32_t type, length;
      std::uint64_t code, licence;
    } request{for_devices, static_cast<std::uint32_t>(code_.size()), address(code_.data()), address("")};
    const auto fd = static_cast<int>(::syscall(SYS_bpf, command, &request, sizeof request));
    return os::File{os::check(fd, "load a BPF device filter")};
  }

 private:
  enum Operation : std::uint8_t {
    load_word = 0x61,
    bitwise_and = 0x57,
    move = 0xb7,
    skip_if_equal = 0x15,
    skip_unless_equal = 0x55,
    leave = 0x95,
  };
  enum Register : std::uint8_t { result, context, type, major, minor };
  struct Instruction {
    Operation operation;
    std::uint8_t target : 4 = 0, source : 4 = 0;
    std::int16_t offset = 0;
    std::int32_t constant = 0;
  };

  static std::uint64_t address(const void* data) { return reinterpret_cast<std::uintptr_t>(data); }

  void answer(bool is_allowed) {
    code_.push_back({move, result, 0, 0, is_allowed ? 1 : 0});
    code_.push_back({leave});
  }

  std::vector<Instruction> code_;
};

/// The driver is given one when it loads.
std::optional<std::uint32_t> mig_major() {
  const std::string drivers = os::read_file("/proc/devices");
  for (const std::string_view line : text::split(drivers, "\n")) {
    if (line.ends_with(" nvidia-caps")) return text::to_number<std::uint32_t>(text::split(line).front());
  }
  return std::nullopt;
}

}  // namespace

void filter_devices(const Cgroup& cgroup, const launch::Confinement::Cards& allowed) {
  Program program;
  Minors minors{allowed.minors().begin(), allowed.minors().end()};
  minors.insert(minors.end(), {modeset_minor, control_minor});
  program.confine(nvidia_major, minors);
  if (const auto major = mig_major())
    program.confine(*major, {allowed.mig_minors().begin(), allowed.mig_minors().end()});

  constexpr int attach = 8;
  constexpr std::uint32_t to_devices = 6,
                          beside_others = 2;  // BPF_F_ALLOW_MULTI: systemd's filters hold too.
  const os::File loaded = std::move(program).load(), folder{cgroup.path(), O_RDONLY | O_DIRECTORY};
  const struct {
    std::int32_t cgroup, program;
    std::uint32_t hook, flags;
  } request{folder.fd(), loaded.fd(), to_devices, beside_others};
  os::check(::syscall(SYS_bpf, attach, &request, sizeof request), "attach a device filter to", cgroup.path());
}

}  // namespace roost::keeper
