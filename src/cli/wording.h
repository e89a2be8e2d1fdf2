#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "classad/ad.h"
#include "model/ids.h"
#include "model/time.h"
#include "protocol/job.pb.h"
#include "term/table.h"

// The words and colours that all commands use for jobs.
namespace roost::cli {

/// These are also the values of "state" in JSON.
std::string_view state_name(protocol::Phase phase);
term::Style state_style(protocol::Phase phase);
term::Cell state_cell(protocol::Phase phase);

/// From the liveliest to the most settled.
inline constexpr protocol::Phase all_phases[] = {
    protocol::RUNNING, protocol::CANCELLING, protocol::SUSPENDED, protocol::WAITING,
    protocol::HELD,    protocol::FAILED,     protocol::CANCELLED, protocol::SUCCEEDED};

std::uint32_t count_of(const protocol::Counts& counts, protocol::Phase phase);
std::uint64_t total(const protocol::Counts& counts);

/// The one state that stands for many jobs: the liveliest that any is in.
protocol::Phase overall_phase(const protocol::Counts& counts);

/// "4 running, 96 waiting"
std::string describe(const protocol::Counts& counts, const term::Display& display = {});

/// Why a job is held or was cancelled, or how it failed: "exit status 3", "killed by SIGSEGV".
std::string recorded_reason(const protocol::JobRecord& record);
/// What has sent a waiting job back to the queue, if that will bear on its next start. It follows "job 1.0".
std::string setback_of(const protocol::JobRecord& record);

/// The same; and for a job that ran out of memory or scratch space, the command that gives it more.
std::string reason_and_remedy(JobId id, const protocol::JobRecord& record);

/// Whether the pool cancelled it, because a job that it waited for did not succeed.
bool lost_its_dependency(const protocol::JobRecord& record);

/// Over all of its runs.
Duration run_time(const protocol::JobRecord& record, Time now);

/// "0.4s", "3m05s"
std::string format_elapsed(Duration duration);
/// "2026-03-01 09:30:00", in the local zone.
std::string format_time(std::int64_t millis);

/// With its arguments, as a shell would need it typed.
std::string command_line(const classad::Ad& job);
/// The same without the program's folder, which would crowd a table.
std::string short_command_line(const classad::Ad& job);

/// How people type a resource: "cpus", "gpus", "gpu_memory".
std::string resource_name(std::string_view resource);
/// "4", or for memory and disk, "1.5G".
std::string format_amount(std::string_view resource, std::int64_t amount);
/// "2", "0.5", "0.333"
std::string format_fraction(double amount);
/// Bytes for memory and disk; otherwise the amount itself.
std::int64_t base_amount(std::string_view resource, std::int64_t amount);

/// On a terminal, it breaks the sentence between words. The sentence must be printable.
void print_wrapped(term::Output& out, std::string_view sentence, term::Style style = term::Style::plain);

/// A line for the user on standard error.
void note(std::string_view message);
/// The same, but dim and only on a terminal: advice that a script does not need.
void hint(std::string_view message);

}  // namespace roost::cli
