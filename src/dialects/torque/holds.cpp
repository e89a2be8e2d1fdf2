#include "dialects/torque/holds.h"

#include <cerrno>

#include <fmt/core.h>

#include "ads/values.h"
#include "dialects/torque/attributes.h"
#include "dialects/torque/commands.h"

namespace roost::torque {
namespace {

using protocol::Act;

constexpr Usage qhold_usage{"qhold", "h:t:", R"(Keep jobs from starting, as Torque's qhold does.

Usage: qhold [-h HOLDS] [-t TASKS] {ID... | ALL}

A running job carries on, and is held if it is rerun.

  -h HOLDS  Some of u (the user's, by default), and o and s (an administrator's)
  -t TASKS  Only these tasks of an array, as in 0-9,12
)"};

constexpr Usage qrls_usage{"qrls", "h:t:", R"(Release held jobs, as Torque's qrls does.

Usage: qrls [-h HOLDS] [-t TASKS] {ID... | ALL}

  -h HOLDS  Some of u (the user's, by default), and o and s (an administrator's)
  -t TASKS  Only these tasks of an array, as in 0-9,12
)"};

int change_holds(const Flags& flags, bool adds) {
  const std::string given = read_holds(flags.find('h').value_or("u"));
  Errand errand{adds ? "qhold" : "qrls", flags.operands, tasks_in(flags)};
  Acts acts;
  for (const Target& target : errand.targets()) {
    if (!without_holds(given, "u").empty() && !errand.pool().caller().is_administrator) {
      errand.refuse(Refusal::unauthorized, target);
      continue;
    }
    bool runs_on = false;
    errand.for_each_row(target, {attribute::hold_types}, [&](const posix::Row& jobs) {
      set_holds(acts, jobs, (adds ? with_holds : without_holds)(holds_of(jobs), given));
      runs_on |= adds && is_running(jobs);
    });
    if (runs_on) {
      warn(fmt::format("what has started of {} runs on; qrerun stops it, and it is then held",
                       target.id.text(errand.server().name())));
    }
  }
  acts.send(errand.pool());
  return errand.status();
}

}  // namespace

std::string read_holds(std::string_view typed) {
  if (typed == "n") return {};
  if (typed.empty() || typed.find_first_not_of("uos") != std::string_view::npos)
    refuse_value("-h", typed, "give some of u, o and s");
  return with_holds(typed, {});
}

std::string holds_of(const posix::Row& jobs) {
  std::string holds = with_holds(ads::string_of(jobs.ad, attribute::hold_types), {});
  if (jobs.record.phase() != protocol::HELD) return is_running(jobs) ? holds : "";
  return holds.empty() ? "u" : holds;
}

void set_holds(Acts& acts, const posix::Row& jobs, std::string_view holds) {
  // A plain hold needs no label, which another dialect's release would leave behind.
  const std::string_view label = holds == "u" && !is_running(jobs) ? "" : holds;
  if (label != ads::string_of(jobs.ad, attribute::hold_types)) {
    Act edit = make_act(Act::EDIT);
    add_label(edit, attribute::hold_types, label);
    acts.add(std::move(edit), jobs);
  }
  if (jobs.record.phase() != (holds.empty() ? protocol::HELD : protocol::WAITING)) return;
  // One that has started since it was listed is stopped, as its owner has not seen it run.
  Act act = make_act(holds.empty() ? Act::RELEASE : Act::HOLD);
  act.set_reason(fmt::format("via {}", program_invocation_short_name));
  acts.add(std::move(act), jobs);
}

std::string with_holds(std::string_view holds, std::string_view more) {
  std::string all = "uos";
  std::erase_if(all,
                [&](char kind) { return holds.find(kind) == holds.npos && more.find(kind) == more.npos; });
  return all;
}

std::string without_holds(std::string_view holds, std::string_view fewer) {
  std::string left{holds};
  std::erase_if(left, [&](char kind) { return fewer.find(kind) != fewer.npos; });
  return left;
}

int qhold(std::span<const std::string_view> arguments) {
  return run_command(qhold_usage, arguments, [](const Flags& flags) { return change_holds(flags, true); });
}

int qrls(std::span<const std::string_view> arguments) {
  return run_command(qrls_usage, arguments, [](const Flags& flags) { return change_holds(flags, false); });
}

}  // namespace roost::torque
