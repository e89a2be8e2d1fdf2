#include "dialects/torque/ids.h"

#include <cstdio>

#include <fmt/core.h>

#include "text/printable.h"
#include "text/strings.h"

namespace roost::torque {
namespace {

std::string_view words_for(Refusal refusal) {
  switch (refusal) {
    case Refusal::unknown_job: return "Unknown Job Id Error";
    case Refusal::unauthorized: return "Unauthorized Request";
    case Refusal::unknown_signal: return "Unknown/illegal signal name";
    case Refusal::running: return "Cannot modify attribute while job running";
    case Refusal::wrong_state: return "Request invalid for state of job";
    case Refusal::unknown_queue: return "Unknown queue";
    case Refusal::unknown_resource: return "Unknown resource type";
    case Refusal::not_rerunnable: return "job is not rerunnable";
    case Refusal::bad_dependency: return "Invalid Job Dependency";
    case Refusal::unknown_node: return "Unknown node";
  }
  return {};
}

void complain(std::string_view program, std::string_view words, std::string_view subject) {
  std::fflush(stdout);
  fmt::print(stderr, "{}: {} {}\n", program, words, text::printable(subject));
}

}  // namespace

std::optional<Id> Id::parse(std::string_view text) {
  const std::string_view job = text.substr(0, text.find_first_of(".@"));
  const std::string_view server = text.substr(job.size());
  if (server.size() == 1 || server.find_first_of("[] \t\n,") != std::string_view::npos) return std::nullopt;
  // `7.2` is how the other dialects name one job of a set. Taken for a server, it would mean all of them.
  if (!server.empty() && text::to_number<std::uint32_t>(server.substr(1))) return std::nullopt;

  const std::size_t bracket = job.find('[');
  const std::optional<SetId> set = text::to_number<SetId>(job.substr(0, bracket));
  if (!set) return std::nullopt;
  if (bracket == std::string_view::npos) return Id{*set, false, std::nullopt};
  if (!job.ends_with(']')) return std::nullopt;
  const std::string_view index = job.substr(bracket + 1, job.size() - bracket - 2);
  const std::optional<std::uint32_t> task = text::to_number<std::uint32_t>(index);
  if (!index.empty() && !task) return std::nullopt;
  return Id{*set, true, task};
}

std::string Id::text(std::string_view server) const {
  if (task) return fmt::format("{}[{}].{}", set, *task, server);
  return fmt::format("{}{}.{}", set, is_array ? "[]" : "", server);
}

int report(std::string_view program, Refusal refusal, std::string_view subject) {
  complain(program, words_for(refusal), subject);
  return exit_status(refusal);
}

int report_malformed_id(std::string_view program, std::string_view operand) {
  complain(program, "illegally formed job identifier:", operand);
  return 1;
}

}  // namespace roost::torque
