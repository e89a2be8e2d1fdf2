#include "controller/deeds.h"

#include <fmt/core.h>

#include "controller/shorten.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::controller {
namespace {

using protocol::Act;

constexpr std::size_t most_ranges = 50;

/// An edit's values are left out, since one may be an environment.
std::string verb_of(const Act& act) {
  switch (act.verb()) {
    case Act::CANCEL: return "cancelled";
    case Act::KILL: return "killed";
    case Act::HOLD: return "held";
    case Act::RELEASE: return "released";
    case Act::SUSPEND: return "suspended";
    case Act::CONTINUE: return "continued";
    case Act::RETRY: return "retried";
    case Act::SIGNAL: return fmt::format("sent signal {} to", act.signal());
    case Act::REQUEUE: return "requeued";
    default: break;
  }
  std::vector<std::string_view> names;
  names.reserve(act.edits().size());
  for (const protocol::Attribute& edit : act.edits()) names.emplace_back(edit.name());
  return fmt::format("edited {} in", shorten(text::join(names, ", ")));
}

}  // namespace

void Deeds::add(const std::string& owner, const protocol::Range& jobs) {
  auto& [count, ranges, has_more] = by_owner_[owner];
  count += jobs.end - jobs.first;
  if (!ranges.empty() && ranges.back().set == jobs.set && ranges.back().end == jobs.first) {
    ranges.back().end = jobs.end;
  } else if (ranges.size() < most_ranges) {
    ranges.push_back(jobs);
  } else {
    has_more = true;
  }
}

std::vector<std::string> Deeds::lines(const std::string& actor, const Act& act) const {
  std::vector<std::string> lines;
  lines.reserve(by_owner_.size());
  for (const auto& [owner, changed] : by_owner_) {
    std::string line =
        fmt::format("{} {} {} of {}'s:", actor, verb_of(act), text::counted(changed.jobs, "job"), owner);
    for (const auto& [set, first, end] : changed.ranges)
      line += fmt::format(" {}.{}{}", set, first, end - first > 1 ? fmt::format("-{}", end - 1) : "");
    lines.push_back(text::printable(line) + (changed.has_more ? " ..." : ""));
  }
  return lines;
}

}  // namespace roost::controller
