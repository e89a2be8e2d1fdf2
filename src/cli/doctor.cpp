#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "cli/checkup.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "term/harmless.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using term::Style;
using Checks = std::vector<Check>;

struct Look {
  std::string_view word;
  Style style;
};

Look look_of(const Check& check) {
  constexpr auto looks =
      std::to_array<Look>({{"ok", Style::green}, {"note", Style::yellow}, {"fault", Style::red}});
  return looks.at(static_cast<std::size_t>(check.verdict));
}

std::string enforcement_phrase(const Check& check) {
  const std::string_view by = check.enforced_by;
  if (by.empty() || (by == "none" && check.verdict == Check::Verdict::ok)) return "";
  return by == "none" ? "not enforced: "
                      : fmt::format("enforced by {}{}: ", by == "kernel" ? "the " : "", by);
}

void print(term::Output& out, std::string_view heading, const Checks& checks) {
  if (checks.empty()) return;
  const std::string indent(20, ' ');
  const auto indented = [&](std::string_view lines) {
    return text::replace_all(term::harmless(lines), "\n", '\n' + indent);
  };
  out.line(out.paint(Style::bold, heading));
  for (const Check& check : checks) {
    const auto [word, style] = look_of(check);
    out.line(fmt::format("  {}  {:9}  {}{}", out.paint(style, fmt::format("{:5}", word)), check.topic,
                         enforcement_phrase(check), indented(check.finding)));
    if (!check.fix.empty())
      out.line(fmt::format("{}Fix: {}", indent, out.paint(Style::cyan, indented(check.fix))));
  }
  out.line();
}

Json checks_json(const Checks& checks) {
  Json::Members members;
  for (const Check& check : checks) {
    members.emplace_back(check.topic, Json::object({{"verdict", look_of(check).word},
                                                    {"finding", check.finding},
                                                    {"enforced_by", Json::unless_empty(check.enforced_by)},
                                                    {"fix", Json::unless_empty(check.fix)}}));
  }
  return Json::object(members);
}

int doctor(const Arguments& arguments) {
  const auto [detected, limits, health] = check_up(Home::locate());
  std::size_t faults = 0;
  for (const Checks* checks : {&detected, &limits, &health})
    faults += static_cast<std::size_t>(std::ranges::count(*checks, Check::Verdict::fault, &Check::verdict));

  term::Output out{STDOUT_FILENO};
  if (arguments.has("json")) {
    out.line(Json::object({{"faults", faults},
                           {"detected", checks_json(detected)},
                           {"limits", checks_json(limits)},
                           {"health", checks_json(health)}})
                 .text());
  } else {
    print(out, "Detected", detected);
    print(out, "Limits", limits);
    print(out, "Health", health);
    out.line(faults == 0 ? "No faults." : text::counted(faults, "fault") + '.');
  }
  out.flush();
  return faults == 0 ? 0 : 1;
}

constexpr Flag flags[] = {json_flag};

constexpr Example examples[] = {
    {"roost doctor", "After an install, or when something seems wrong"},
    {"roost doctor --json | jq -r .limits.memory.enforced_by",
     "Whether memory is limited by the kernel or by polling"},
};

}  // namespace

constexpr Command doctor_command{
    .name = "doctor",
    .elsewhere = "check health diagnostics checkup",
    .summary = "Say what is detected and enforced, and how to fix each fault",
    .description =
        "It changes no setting, and also works when the pool is stopped. The exit status is 1 if there is a "
        "fault. A note, such as for what a personal pool cannot enforce, is not one.\n"
        "In a cluster it examines the machine that it runs on, and says how the others stand.",
    .flags = flags,
    .examples = examples,
    .run = doctor,
};

}  // namespace roost::cli
