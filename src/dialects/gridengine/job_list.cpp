#include "dialects/gridengine/job_list.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "dialects/gridengine/site.h"
#include "text/printable.h"
#include "text/strings.h"

namespace roost::gridengine {
namespace {

JobSpec parse_job(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::string_view id = text.substr(0, digits), rest = text.substr(digits);
  // A script such as 01.prepare.sh gives its job a name that begins like an id.
  const bool is_name =
      id.empty() || (!rest.empty() && (rest.front() != '.' ||
                                       rest.find_first_not_of("0123456789.-:") != std::string_view::npos));
  if (is_name) return {.text = std::string{text}};
  // No set has the id 0, nor one that is too large to read.
  JobSpec spec{.text = std::string{id}, .id = text::to_number<SetId>(id).value_or(0)};
  if (rest.empty()) return spec;
  spec.tasks = parse_task_range(rest.substr(1));
  if (!spec.tasks) {
    throw std::runtime_error{
        fmt::format("\"{}\" is no job: write its tasks as in 7.2 or 7.1-9:2", text::printable(text))};
  }
  return spec;
}

}  // namespace

std::optional<posix::TaskRange> parse_task_range(std::string_view text) {
  const auto number = [](std::string_view digits) {
    const auto value = text::to_number<std::int32_t>(text::trim(digits)).value_or(0);
    return static_cast<std::uint32_t>(std::max(value, 0));
  };
  // A colon may stand for the dash: Kaldi writes 1:20 for twenty tasks.
  const std::size_t dash = text.find_first_of("-:");
  const std::size_t colon =
      dash < text.size() ? std::min(text.find(':', dash + 1), text.size()) : text.size();
  const std::uint32_t first = number(text.substr(0, dash));
  const std::uint32_t last = dash < colon ? number(text.substr(dash + 1, colon - dash - 1)) : first;
  const std::uint32_t step = colon < text.size() ? number(text.substr(colon + 1)) : 1;
  if (first == 0 || last == 0 || step == 0) return std::nullopt;
  return posix::TaskRange{std::min(first, last), std::max(first, last), step};
}

bool JobSpec::selects(const protocol::SetInfo& set) const {
  return id ? *id == set.id() : matches(text, name_of(set));
}

std::vector<JobSpec> parse_job_list(std::string_view text) {
  std::vector<JobSpec> specs;
  for (const std::string_view item : text::split(text, ",")) specs.push_back(parse_job(item));
  return specs;
}

std::string name_of(const protocol::SetInfo& set) {
  if (!set.name().empty()) return set.name();
  const std::string program = set.command().substr(0, set.command().find(' '));
  return program.substr(program.rfind('/') + 1);
}

std::vector<std::vector<protocol::SetInfo>> find_queued(client::Pool& pool, std::span<const JobSpec> specs,
                                                        std::span<const std::string> owners) {
  protocol::ListSets by_id;
  for (const JobSpec& spec : specs) {
    if (spec.id) by_id.add_ids(*spec.id);
  }
  const bool has_names = std::cmp_less(by_id.ids_size(), specs.size());
  const protocol::Sets numbered = by_id.ids().empty() ? protocol::Sets{} : pool.list_sets(by_id);
  const bool is_one_owner = owners.size() == 1 && !is_wildcard(owners.front());
  const protocol::Sets queued =
      has_names ? pool.queued_sets(is_one_owner ? owners.front() : "") : protocol::Sets{};
  const auto is_theirs = [&](const protocol::SetInfo& set) {
    return owners.empty() ||
           std::ranges::any_of(owners, [&](const std::string& owner) { return matches(owner, set.owner()); });
  };

  std::vector<std::vector<protocol::SetInfo>> found;
  for (const JobSpec& spec : specs) {
    std::vector<protocol::SetInfo>& sets = found.emplace_back();
    for (const protocol::SetInfo& set : (spec.id ? numbered : queued).sets()) {
      if (set.finished_at() == 0 && spec.selects(set) && (spec.id || is_theirs(set))) sets.push_back(set);
      if (spec.id && !sets.empty()) break;
    }
  }
  return found;
}

}  // namespace roost::gridengine
