#include "agent/reminders.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "text/printable.h"

namespace roost::agent {
namespace {

constexpr std::size_t most_at_once = 8, longest_command = 1000;

bool is_first_time(std::map<pid_t, std::uint64_t>& done, pid_t pid, std::uint64_t start_ticks) {
  const auto [entry, is_new] = done.try_emplace(pid, start_ticks);
  return std::exchange(entry->second, start_ticks) != start_ticks || is_new;
}

std::string line_for(const protocol::Outsider& outsider) {
  constexpr double noise = 0.15;  // As in the line that `roost status` gives.
  const double cpus = std::max(std::ceil(outsider.cores() - noise), 1.0);
  std::string flags = fmt::format(" --cpus {:.0f} --memory auto", cpus), command;
  if (!outsider.cards().empty()) flags += fmt::format(" --gpus {}", outsider.cards_size());
  for (const std::string& word : outsider.arguments()) command += ' ' + text::printable_shell_word(word);
  if (command.empty() || command.size() > longest_command) command = " COMMAND";
  return text::printable(fmt::format(
      "roost: your {} (pid {}) has long held a {} outside the queue. Next time: roost run{} --{}",
      outsider.program(), outsider.pid(), outsider.cards().empty() ? "core" : "GPU", flags, command));
}

}  // namespace

std::vector<Reminder> Reminders::due(const watch::Report& report, const config::OutsiderRules& rules) {
  std::vector<Reminder> reminders;
  for (const protocol::Outsider& outsider : report.sighting().outsiders()) {
    const auto found = report.overstayers().find(outsider.pid());
    if (found == report.overstayers().end() || reminders.size() == most_at_once) continue;
    const auto [pid, start_ticks] = *found;
    const bool tells = rules.tells && is_first_time(told_, pid, start_ticks);
    const bool renices = rules.niceness > 0 && is_first_time(reniced_, pid, start_ticks);
    if (tells || renices)
      reminders.push_back(
          {outsider.user(), pid, start_ticks, rules.niceness, tells ? line_for(outsider) : ""});
  }
  return reminders;
}

}  // namespace roost::agent
