// What holds jobs to their requests on a node, and what would hold them better.
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "cli/checkup.h"
#include "client/cards.h"
#include "os/exists.h"
#include "os/file.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using enum Check::Verdict;

constexpr std::string_view cgroup_root = "/sys/fs/cgroup/";
constexpr int usual_weight = 100;

bool has_swap() {
  struct sysinfo machine{};
  return ::sysinfo(&machine) == 0 && machine.totalswap > 0;
}

std::optional<int> cpu_weight_of(std::string_view slice) {
  const std::string path = fmt::format("{}{}/cpu.weight", cgroup_root, slice);
  if (::access(path.c_str(), R_OK) != 0) return std::nullopt;
  return text::to_number<int>(text::trim(os::read_file(path)));
}

class Limits {
 public:
  Limits(const Home& home, const protocol::Node& node)
      : home_{home}, node_{node}, cgroup_{node.enforcement().cgroup()} {}

  std::vector<Check> all() const {
    std::vector<Check> checks{cgroup(),  cores(),    memory(), swap(), processes(),
                              scratch(), freezing(), people(), users()};
    if (!node_.cards().empty()) checks.push_back(cards());
    return checks;
  }

 private:
  bool has(std::string_view controller) const {
    return std::ranges::count(node_.enforcement().controllers(), controller) > 0;
  }

  /// A personal pool promises no more than it can do.
  Check::Verdict shortfall() const { return home_.is_shared() ? fault : note; }

  /// The line on cgroups has the fault and its fix, so that one cause counts once.
  static Check weaker(const char* topic, const char* by, std::string finding) {
    return {topic, note, std::move(finding), "", by};
  }
  static Check by_kernel(const char* topic, std::string finding) {
    return {topic, ok, std::move(finding), "", "kernel"};
  }

  Check cgroup() const {
    if (cgroup_.empty()) return no_cgroup();
    std::vector<std::string_view> missing;
    for (const std::string_view controller : {"cpuset", "cpu", "memory", "pids", "io"}) {
      if (!has(controller)) missing.push_back(controller);
    }
    if (missing.empty()) return {"cgroup", ok, fmt::format("{}, with every controller", cgroup_)};
    const std::string names = text::join(missing, " ");
    return {"cgroup", names == "io" ? note : shortfall(),
            fmt::format("{} lacks the controllers: {}", cgroup_, names),
            home_.is_shared() ? "sudo systemctl daemon-reload && sudo systemctl restart roost-keeper  # and "
                                "drop any cgroup_disable= from the kernel's command line"
                              : "sudo systemctl edit user@.service  # set Delegate=cpuset cpu memory pids "
                                "io, and log in again"};
  }

  Check no_cgroup() const {
    const std::string& why = node_.enforcement().why_no_cgroup();
    const std::string finding = why.empty() ? "jobs have none" : "jobs have none: " + why;
    if (!home_.is_shared())
      return {"cgroup", note, finding,
              "sudo apt install ./roost_*.deb  # the system pool; or set BASE_CGROUP to a delegated scope, "
              "as from `systemd-run --user --scope -p Delegate=yes`"};
    if (os::exists(fmt::format("{}memory/tasks", cgroup_root)))
      return {"cgroup", fault, finding + "; this host uses cgroup v1",
              "sudoedit /etc/default/grub && sudo update-grub && sudo reboot  # add "
              "systemd.unified_cgroup_hierarchy=1 to GRUB_CMDLINE_LINUX"};
    return {"cgroup", fault, finding,
            "sudo systemctl start roost-jobs && sudo systemctl restart roost-keeper"};
  }

  Check cores() const {
    if (node_.pinning() == protocol::Node::PINNED) {
      return has("cpuset") ? by_kernel("cores", "each job is pinned to its own, and cannot leave them")
                           : weaker("cores", "affinity",
                                    "each job is pinned to its own, but a program can widen its affinity");
    }
    const bool is_off = node_.pinning() == protocol::Node::TURNED_OFF;
    const std::string cause = is_off ? "ASSIGN_CPU_AFFINITY is false" : "more CPUs are declared than exist";
    if (has("cpu"))
      return by_kernel(
          "cores", "weights hold each job to its share when others compete; it is not pinned, as " + cause);
    return {"cores", shortfall(),
            fmt::format("nothing holds a job to its cores: {}, and there is no cpu controller", cause),
            edit_settings(home_, is_off ? "remove ASSIGN_CPU_AFFINITY" : "lower or remove NUM_CPUS"), "none"};
  }

  Check memory() const {
    return has("memory") ? by_kernel("memory", "request_memory is a hard limit")
                         : weaker("memory", "polling", "a job over its request_memory is stopped within 2 s");
  }

  Check swap() const {
    if (has("memory") && node_.enforcement().limits_swap())
      return by_kernel("swap", "a job with a request_memory gets none");
    if (!has_swap()) return {"swap", ok, "the machine has none", "", "none"};
    if (!has("memory")) return weaker("swap", "none", "jobs may be swapped out");
    return {"swap", shortfall(), "a job can go past its request_memory into swap",
            "sudoedit /etc/default/grub && sudo update-grub && sudo reboot  # add swapaccount=1 to "
            "GRUB_CMDLINE_LINUX",
            "none"};
  }

  Check processes() const {
    const std::uint32_t most = node_.processes_per_cpu();
    if (most == 0)
      return {"processes", note, "MAX_PROCESSES_PER_CPU is 0", edit_settings(home_, "remove that line"),
              "none"};
    return has("pids") ? by_kernel("processes", fmt::format("{} for each CPU", most))
                       : weaker("processes", "polling",
                                fmt::format("a job with over {} for each CPU is stopped", most));
  }

  static Check scratch() {
    return {"scratch", ok, "a job that states request_disk is stopped if it uses more", "", "polling"};
  }

  Check cards() const {
    if (std::ranges::none_of(node_.cards(), client::is_real))
      return weaker("gpus", "none",
                    "the cards are only declared, so CUDA_VISIBLE_DEVICES alone keeps a job to its own");
    const std::string& why = node_.enforcement().why_no_device_filter();
    if (!cgroup_.empty() && why.empty())
      return by_kernel("gpus", "a device filter hides the cards that a job has not booked");
    const std::string finding = "there is no device filter, so use of the wrong card is only reported";
    if (cgroup_.empty()) return weaker("gpus", "none", finding);
    return {"gpus", shortfall(), fmt::format("{}: {}", finding, why),
            home_.is_shared() ? "sudo systemctl restart roost-keeper  # on a kernel with CONFIG_CGROUP_BPF, "
                                "and outside a container"
                              : "sudo apt install ./roost_*.deb  # the system pool",
            "none"};
  }

  Check freezing() const {
    return cgroup_.empty() ? weaker("freezing", "signals", "a suspended job's processes get SIGSTOP")
                           : by_kernel("freezing", "a suspended job is frozen as a whole");
  }

  Check people() const {
    if (!home_.is_shared())
      return weaker("people", "none", "jobs compete with people who are logged in as equals");
    if (cgroup_.empty())
      return weaker("people", "niceness", "jobs run at nice 10, so people who are logged in go first");
    const std::string below = cgroup_.substr(cgroup_.starts_with(cgroup_root) ? cgroup_root.size() : 0);
    const std::string slice = below.substr(0, below.find('/'));
    const std::optional<int> jobs = cpu_weight_of(slice);
    const int logins = cpu_weight_of("user.slice").value_or(usual_weight);
    if (!jobs) return weaker("people", "none", fmt::format("{} has no CPU weight", slice));
    const std::string weights =
        fmt::format("{} has a CPU weight of {}, against their {}", slice, *jobs, logins);
    if (*jobs < logins) return by_kernel("people", "those logged in outweigh jobs: " + weights);
    return {"people", fault, "those logged in do not outweigh jobs: " + weights,
            fmt::format("sudo systemctl set-property {} CPUWeight={}", slice, std::max(logins / 5, 1)),
            "none"};
  }

  Check users() const {
    return home_.is_shared()
               ? by_kernel("users", "each job runs as its owner")
               : weaker("users", "none", "a personal pool serves only you, and its jobs run as you");
  }

  const Home& home_;
  const protocol::Node& node_;
  const std::string& cgroup_;
};

}  // namespace

std::vector<Check> check_limits(const Home& home, const protocol::Node& node) {
  return Limits{home, node}.all();
}

}  // namespace roost::cli
