#include "cli/wording.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include <fmt/core.h>

#include "ads/values.h"
#include "cli/overrun.h"
#include "model/codes.h"
#include "model/node_placeholder.h"
#include "protocol/phases.h"
#include "submit/words.h"
#include "term/width.h"
#include "text/calendar.h"
#include "text/printable.h"
#include "text/quantities.h"
#include "text/strings.h"

namespace roost::cli {
namespace {

using protocol::Counts;
using protocol::Phase;
using term::Style;

struct State {
  std::string_view name;
  Style style;
  std::uint32_t (Counts::*count)() const;
};

State state(Phase phase) {
  switch (phase) {
    case protocol::WAITING: return {"waiting", Style::plain, &Counts::waiting};
    case protocol::RUNNING: return {"running", Style::cyan, &Counts::running};
    case protocol::SUSPENDED: return {"suspended", Style::yellow, &Counts::suspended};
    case protocol::HELD: return {"held", Style::yellow, &Counts::held};
    case protocol::CANCELLING: return {"cancelling", Style::dim, &Counts::cancelling};
    case protocol::SUCCEEDED: return {"succeeded", Style::green, &Counts::succeeded};
    case protocol::FAILED: return {"failed", Style::red, &Counts::failed};
    case protocol::CANCELLED: return {"cancelled", Style::dim, &Counts::cancelled};
    default: throw std::runtime_error{"the daemon is of a later release than this command"};
  }
}

std::optional<text::SizeUnit> unit_of(std::string_view resource) {
  if (text::equal_ignoring_case(resource, "Memory")) return text::SizeUnit::mib;
  if (resource == "MemoryPerGPU" || resource == "gpu_memory") return text::SizeUnit::mib;
  if (text::equal_ignoring_case(resource, "Disk")) return text::SizeUnit::kib;
  return std::nullopt;
}

std::string with_arguments(std::string_view program, const classad::Ad& job) {
  const auto as_typed = [](std::string_view word) {
    return text::shell_word(text::replace_all(word, node_placeholder, "$(Node)"));
  };
  std::string line = as_typed(program);
  for (const std::string& argument : submit::job_arguments(job)) line.append(" ").append(as_typed(argument));
  return line;
}

/// The limit at which the latest run was stopped, if it was.
std::string passed_limit(const protocol::Run& run) {
  using launch::RunState;
  const auto past = [](std::int64_t limit_ms) {
    return "it ran past its time limit of " + text::format_duration(std::chrono::seconds{limit_ms / 1000});
  };
  const auto size = [](std::int64_t kib) { return text::format_size(kib, text::SizeUnit::kib); };
  switch (run.state().interruption()) {
    case RunState::RUN_LIMIT: return past(run.limits().run_ms());
    case RunState::EXECUTE_LIMIT: return past(run.limits().execute_ms());
    case RunState::MEMORY_LIMIT:
      return "out of memory: its limit was " + size(run.confinement().memory_kib());
    case RunState::MACHINE_OUT_OF_MEMORY: return "the machine ran out of memory";
    case RunState::DISK_LIMIT:
      return "out of scratch space: its limit was " + size(run.confinement().disk_kib());
    case RunState::PROCESS_LIMIT:
      return fmt::format("it had more than its limit of {} processes and threads",
                         run.confinement().processes());
    default: return "";
  }
}

/// The recorded words are HTCondor's. Where ours are plainer, we use those.
std::string hold_reason(const protocol::JobRecord& record) {
  if (const auto overrun = overrun_of(record)) return overrun->reason;
  switch (HoldCode{record.hold().code()}) {
    case HoldCode::execute_limit_exceeded:
    case HoldCode::run_limit_exceeded: return passed_limit(record.run());
    case HoldCode::submitted_on_hold: return "it was submitted on hold";
    default: return record.hold().reason();
  }
}

}  // namespace

std::string_view state_name(Phase phase) { return state(phase).name; }
Style state_style(Phase phase) { return state(phase).style; }
term::Cell state_cell(Phase phase) { return {std::string{state_name(phase)}, state_style(phase)}; }

std::uint32_t count_of(const Counts& counts, Phase phase) { return (counts.*state(phase).count)(); }

std::uint64_t total(const Counts& counts) {
  std::uint64_t sum = 0;
  for (const Phase phase : all_phases) sum += count_of(counts, phase);
  return sum;
}

Phase overall_phase(const Counts& counts) {
  for (const Phase phase : all_phases) {
    if (count_of(counts, phase) > 0) return phase;
  }
  return protocol::SUCCEEDED;
}

std::string describe(const Counts& counts, const term::Display& display) {
  std::vector<std::string> parts;
  for (const Phase phase : all_phases) {
    const std::uint32_t count = count_of(counts, phase);
    if (count > 0)
      parts.push_back(display.paint(state_style(phase), fmt::format("{} {}", count, state_name(phase))));
  }
  return text::join(parts, ", ");
}

std::string recorded_reason(const protocol::JobRecord& record) {
  switch (record.phase()) {
    case protocol::HELD: return hold_reason(record);
    case protocol::CANCELLING:
    case protocol::CANCELLED: return record.remove_reason();
    case protocol::FAILED:
      if (std::string limit = passed_limit(record.run()); !limit.empty()) return limit;
      if (record.exit().has_signal()) return "killed by " + submit::signal_name(record.exit().signal());
      return record.exit().has_code() ? fmt::format("exit status {}", record.exit().code()) : "";
    default: return "";
  }
}

std::string setback_of(const protocol::JobRecord& record) {
  if (record.phase() != protocol::WAITING) return "";
  const protocol::Run& run = record.run();
  if (run.state().has_failure() && !record.failed_on().empty())
    return text::printable(
        fmt::format("could not start on {}: {}", run.node(), run.state().failure().message()));
  if (record.outlasted_ms() == 0) return "";
  return "was cut short when an allocation's time was up. It needs an outlet with a longer --time, or "
         "checkpoints";
}

std::string reason_and_remedy(JobId id, const protocol::JobRecord& record) {
  const auto overrun = overrun_of(record);
  if (!overrun || overrun->next_request.empty()) return recorded_reason(record);
  return fmt::format("{}; try `{}`", overrun->reason, overrun->command(id));
}

bool lost_its_dependency(const protocol::JobRecord& record) {
  return record.phase() == protocol::CANCELLED && record.remove_reason().starts_with("its dependency ");
}

Duration run_time(const protocol::JobRecord& record, Time now) {
  const Duration current =
      protocol::has_live_run(record) ? now - from_millis(record.run().started_at()) : Duration{};
  return Duration{record.wall_ms()} + std::max(current, Duration{});
}

std::string format_elapsed(Duration duration) {
  const std::int64_t tenths = std::max<std::int64_t>(duration.count(), 0) / 100;
  if (tenths < 100) return fmt::format("{}.{}s", tenths / 10, tenths % 10);
  return text::format_duration(std::chrono::floor<std::chrono::seconds>(duration));
}

std::string format_time(std::int64_t millis) { return text::calendar_time("%F %T", millis); }

std::string command_line(const classad::Ad& job) { return with_arguments(ads::string_of(job, "Cmd"), job); }

std::string short_command_line(const classad::Ad& job) {
  const std::string program = ads::string_of(job, "Cmd");
  return with_arguments(program.substr(program.rfind('/') + 1), job);
}

std::string resource_name(std::string_view resource) {
  return text::equal_ignoring_case(resource, "MemoryPerGPU") ? "gpu_memory" : text::lower(resource);
}

std::string format_amount(std::string_view resource, std::int64_t amount) {
  const auto unit = unit_of(resource);
  return unit ? text::format_size(amount, *unit) : std::to_string(amount);
}

std::string format_fraction(double amount) {
  return fmt::format("{:.15g}", std::round(amount * 1000) / 1000);
}

std::int64_t base_amount(std::string_view resource, std::int64_t amount) {
  const auto factor = static_cast<std::int64_t>(unit_of(resource).value_or(text::SizeUnit::byte));
  const std::int64_t largest = std::numeric_limits<std::int64_t>::max() / factor;
  return std::clamp(amount, -largest, largest) * factor;
}

void print_wrapped(term::Output& out, std::string_view sentence, Style style) {
  const auto columns = out.display().columns;
  if (!columns) return out.line(sentence);
  for (const std::string& line : term::wrap(sentence, *columns)) out.line(out.paint(style, line));
}

void note(std::string_view message) {
  std::fputs(fmt::format("roost: {}\n", text::printable(message)).c_str(), stderr);
}

void hint(std::string_view message) {
  const term::Display display = term::Display::of(STDERR_FILENO);
  if (!display.is_terminal()) return;
  std::fputs((display.paint(Style::dim, text::printable(message)) + '\n').c_str(), stderr);
}

}  // namespace roost::cli
