// The cards of a node, and whether roost can see what runs on it.
#include <algorithm>

#include <fmt/core.h>

#include "ads/slot_ads.h"
#include "cli/checkup.h"
#include "client/cards.h"
#include "model/troubles.h"
#include "os/identity.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {

using Verdict = Check::Verdict;

Check check_cards(const protocol::Node& node) {
  const auto detected = static_cast<std::size_t>(node.hardware().gpus());
  std::string finding = text::counted(detected, "GPU") + " detected";
  const protocol::Resource* gpus = ads::find_resource(node.resources(), "GPUs");
  if (gpus == nullptr || gpus->amount() == 0) return {"gpus", Verdict::ok, finding};
  if (std::ranges::none_of(node.cards(), client::is_real)) {
    return {"gpus", Verdict::ok,
            fmt::format("{}; jobs can have {}, which MACHINE_RESOURCE_GPUs declares", finding,
                        text::join(gpus->ids(), ", "))};
  }
  finding += " through NVML; jobs can have:";
  for (const protocol::Card& card : node.cards()) {
    const std::string what = client::is_real(card)
                                 ? fmt::format("{}, {}, capability {:.1f}, {}", card.model(),
                                               text::exact_size(card.memory_mib(), text::SizeUnit::mib),
                                               card.capability(), card.uuid())
                                 : "only declared, by MACHINE_RESOURCE_GPUs";
    finding += '\n' + text::printable(fmt::format("{}  {}", client::card_label(node, card.id()), what));
  }
  return {"gpus", Verdict::ok, finding};
}

Check check_gpu_trouble(std::string_view trouble, const protocol::Node& node) {
  const bool is_mismatch = text::lower(trouble).find("mismatch") != std::string::npos;
  std::string fix = is_mismatch
                        ? "roost drain --wait && sudo reboot  # the driver was upgraded while it was loaded"
                        : "nvidia-smi; sudo dmesg | grep NVRM  # once the driver has the cards again, GPU "
                          "jobs start by themselves";
  if (trouble.ends_with(card_has_vanished)) fix += "\nroost reconfigure  # or go on without that card";
  if (node.cards().empty())
    fix += "\n# If the machine has no card, put `MACHINE_RESOURCE_GPUs = 0` in roost.conf";
  return {"gpus", Verdict::fault, fmt::format("no GPU job starts: {}", trouble), fix};
}

std::optional<Check> check_hidden_processes(std::string_view mounts, const Home& home,
                                            const std::optional<os::Account>& daemon) {
  std::vector<std::string_view> options;
  for (const std::string_view line : text::split(mounts, "\n")) {
    const std::vector<std::string_view> fields = text::split(line, " ");
    // The last mount covers the others.
    if (fields.size() > 3 && fields[1] == "/proc") options = text::split(fields[3], ",");
  }
  const auto value_of = [&](std::string_view start) {
    const auto found = std::ranges::find_if(options, [&](auto option) { return option.starts_with(start); });
    return found == options.end() ? std::string_view{} : found->substr(start.size());
  };
  const std::string_view hiding = value_of("hidepid=");
  if (hiding.empty() || hiding == "0" || hiding == "off" || (daemon && daemon->uid == 0)) return std::nullopt;
  const auto group = text::to_number<gid_t>(value_of("gid="));
  if (group && daemon && std::ranges::count(os::groups_of(*daemon), *group) > 0) return std::nullopt;

  const std::string user = daemon ? text::shell_word(daemon->name) : "roost";
  return Check{
      "outsiders", Verdict::note,
      fmt::format("/proc is mounted with hidepid={}, so other users' processes cannot be named", hiding),
      group ? fmt::format("sudo usermod -aG {} {} && {}", *group, user, restart_command(home))
            : fmt::format("sudo mount -o remount,gid=$(id -g {}) /proc  # and add that gid to /etc/fstab",
                          user)};
}

}  // namespace roost::cli
