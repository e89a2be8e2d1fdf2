#include "model/ids.h"

#include <fmt/core.h>

#include "text/strings.h"

namespace roost {

std::string to_string(JobId id) { return fmt::format("{}.{}", id.set, id.proc); }

std::optional<JobPattern> parse_job_pattern(std::string_view text) {
  const std::size_t dot = text.find('.');
  const auto set = text::to_number<SetId>(text.substr(0, dot));
  if (!set) return std::nullopt;
  if (dot == std::string_view::npos || dot + 1 == text.size()) return JobPattern{*set, std::nullopt};
  const auto proc = text::to_number<std::uint32_t>(text.substr(dot + 1));
  if (!proc) return std::nullopt;
  return JobPattern{*set, proc};
}

}  // namespace roost
